// What was typed in a step of the set-up is saved before going on, and never dropped silently.

const draft = document.querySelector("form[data-draft]");
const forms = draft ? [draft] : [...document.querySelectorAll("form[data-settings]")];
const contentOf = (form) => new URLSearchParams(new FormData(form)).toString();
const saved = new Map(forms.map((form) => [form, contentOf(form)]));
const changedForm = () => forms.find((form) => form.dataset.draft === "unsaved" || contentOf(form) !== saved.get(form));
let isSaving = false;

// Applying one file's settings loads the page again, so the other's have to wait.
addEventListener("input", () => {
  const changed = changedForm();
  for (const form of forms) form.inert = Boolean(changed) && form !== changed;
});

addEventListener("click", (event) => {
  const changed = changedForm();
  const target = event.target.closest(":is(.steps, [data-going-on]) :is(a, button)");
  if (!changed || !target) return;
  event.preventDefault();
  if (changed === draft) {
    const step = Object.assign(document.createElement("button"), { name: "then", value: target.dataset.page, hidden: true });
    draft.append(step);
    draft.requestSubmit(step);
  } else {
    // The file is read again, and its page shows what came of that.
    changed.closest("details").open = true;
    changed.requestSubmit(changed.querySelector("button"));
  }
});

addEventListener("submit", ({ target }) => (isSaving = target === changedForm()));
// A session that has ended hides the page, which must then be left whatever it holds.
addEventListener("beforeunload", (event) => changedForm() && !isSaving && !document.querySelector("main").hidden && event.preventDefault());
