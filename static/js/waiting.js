// Follows the progress in the element marked data-waiting, and shows the page once it is ready.

import { IN_THE_BACKGROUND } from "./background.js";

async function follow() {
  try {
    const response = await fetch(location.href, { headers: IN_THE_BACKGROUND });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.querySelector("[data-waiting]");
    if (!fresh) return location.replace(response.url);
    const label = document.querySelector("[data-waiting] label");
    const stage = fresh.querySelector("label").textContent;
    if (label.textContent !== stage) label.textContent = stage;
    label.control.value = fresh.querySelector("progress").value;
  } catch {
    // The server is out of reach for now, and the next try may find it.
  }
  setTimeout(follow, 700);
}

if (document.querySelector("[data-waiting]")) setTimeout(follow, 500);
