// A key presses the button that has it as its data-key: in the open dialog, or else on the desk.
import { byId } from "./desk-tables.js";

// With another alphabet, an input method or a French keyboard, a key goes by its place.
function keyOf({ key, code }) {
  return /^([a-z0-9]|Enter|Escape)$/i.test(key) ? key.toLowerCase() : code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase();
}

function press(event, onEscape, onUnused) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("dialog[open] input:not([type=checkbox])")) return;
  const key = keyOf(event);
  const dialog = document.querySelector("dialog[open]");
  if (event.repeat && (key || event.key === " ") && event.target.matches("button")) event.preventDefault();
  if (key === "escape" && !dialog) return onEscape();
  if (key === "enter" ? event.target.matches("a, button") : !byId("use-keys").checked) return;
  const targets = (dialog ?? byId("desk")).querySelectorAll(`[data-key="${key}"]`);
  const target = [...targets].find((node) => node.closest("dialog") === dialog && !node.hidden);
  if (!target) return dialog || onUnused(key);
  event.preventDefault();
  if (!event.repeat) target.click();
}

export function listenToKeys(onEscape, onUnused) {
  addEventListener("keydown", (event) => press(event, onEscape, onUnused));
  byId("use-keys").checked = localStorage.getItem("linkclerk/keys") !== "off";
  byId("use-keys").onchange = ({ target }) => localStorage.setItem("linkclerk/keys", target.checked ? "on" : "off");
}
