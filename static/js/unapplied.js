// Settings that were typed for a file are applied first, or going on would silently drop them.

const forms = [...document.querySelectorAll("details form")];
const contentOf = (form) => new URLSearchParams(new FormData(form)).toString();
const saved = new Map(forms.map((form) => [form, contentOf(form)]));
const changedForm = () => forms.find((form) => contentOf(form) !== saved.get(form));

// Applying one file's settings loads the page again, so the other's have to wait.
addEventListener("input", () => {
  const changed = changedForm();
  for (const form of forms) form.inert = Boolean(changed) && form !== changed;
});

addEventListener("click", (event) => {
  const changed = changedForm();
  if (!changed || !event.target.closest(":is(.steps, [data-going-on]) :is(a, button)")) return;
  event.preventDefault();
  changed.closest("details").open = true;
  changed.requestSubmit(changed.querySelector("button"));
});
