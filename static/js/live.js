// Keeps the element marked data-live up to date. The server answers 204 while nothing has changed.
// If its data-stage changes, so does the page around it, which is then loaded afresh.

import { IN_THE_BACKGROUND } from "./background.js";

const live = () => document.querySelector("[data-live]");
const isTyping = () => live().contains(document.activeElement) && document.activeElement.matches("input, select");

async function refresh() {
  const response = await fetch(location.href, { headers: { ...IN_THE_BACKGROUND, "X-Shown-Version": live().dataset.live } });
  if (response.redirected) return location.reload();
  if (response.status !== 200) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  if (fresh.dataset.stage !== live().dataset.stage) return location.reload();
  for (const { id } of live().querySelectorAll("details[open]")) page.getElementById(id)?.setAttribute("open", "");
  if (!isTyping()) live().replaceWith(fresh);
}

async function keepRefreshing() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(keepRefreshing, live().dataset.every ?? 2000);
}

setTimeout(keepRefreshing, 700);
