// Settings that were typed for a file are applied first, or going on would silently drop them.

let changed = null;
addEventListener("input", ({ target }) => (changed = target.form));
document.querySelector("[data-going-on]")?.addEventListener("click", (event) => {
  if (!changed || !event.target.closest("a, button")) return;
  event.preventDefault();
  changed.closest("details").open = true;
  changed.requestSubmit(changed.querySelector("button"));
});
