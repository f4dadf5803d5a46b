// Keeps the element marked data-live up to date. The server answers 204 while nothing has changed.

import { IN_THE_BACKGROUND } from "./background.js";

const live = () => document.querySelector("[data-live]");
const isTyping = () => live().contains(document.activeElement) && document.activeElement.matches("input, select");

async function refresh() {
  const response = await fetch(location.href, { headers: { ...IN_THE_BACKGROUND, "X-Shown-Version": live().dataset.live } });
  if (response.redirected) return location.reload();
  if (response.status !== 200) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const { id } of live().querySelectorAll("details[open]")) page.getElementById(id)?.setAttribute("open", "");
  if (!isTyping()) live().replaceWith(page.querySelector("[data-live]"));
}

async function keepRefreshing() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(keepRefreshing, live().dataset.every ?? 2000);
}

setTimeout(keepRefreshing, 700);
