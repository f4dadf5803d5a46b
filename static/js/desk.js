// The clerk's desk: one pair at a time, answered with one key.

const KEYS = { m: "match", n: "non_match", u: "unsure" };
const STATUS = { same: "= same", similar: "≈ similar", different: "≠ different", missing: "– missing" };
const WAITING = {
  fitting: "The model is still being fitted. Pairs will appear here by themselves.",
  reviewing: "No pair is free just now. The next will appear here by itself.",
  finished: "Review has ended. Thank you.",
  failed: "The project could not be fitted. Tell your supervisor.",
};
const SHORTEST_LOOK_MS = 250;

const byId = (id) => document.getElementById(id);
const { project, csrf } = byId("desk").dataset;
const buttons = document.querySelectorAll("[data-verdict]");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let task = null;
let shownAt = 0;

// Tries until it gets through, so that a dropped connection loses no verdict.
async function call(method, path, body) {
  for (;;) {
    const headers = { "Content-Type": "application/json", "X-CSRFToken": csrf };
    const response = await fetch(`/api/v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => null);
    byId("trouble").hidden = Boolean(response?.ok);
    if (response?.ok) return response.status === 204 ? null : response.json();
    byId("trouble").textContent =
      response?.status < 500 ? "You are logged out. Reload the page." : "The server cannot be reached. Trying again…";
    await pause(2000);
  }
}

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function valueCell(segments) {
  if (!segments.length) return element("td", "absent", "empty");
  const parts = segments.map(({ text, differs }) => (differs ? element("mark", "", text) : text));
  return Object.assign(element("td", "", ...parts), { dir: "auto" });
}

function show(next) {
  task = next;
  shownAt = performance.now();
  byId("pair").hidden = !task;
  byId("waiting").hidden = Boolean(task);
  for (const button of buttons) button.disabled = !task;
  if (!task) return;
  byId("id-a").textContent = task.record_a.id;
  byId("id-b").textContent = task.record_b.id;
  const rows = task.rows.map(({ name, status, a, b }) =>
    element("tr", status, element("th", "", name), valueCell(a), valueCell(b), element("td", "status", STATUS[status])),
  );
  byId("pair").querySelector("tbody").replaceChildren(...rows);
}

async function fetchNext() {
  for (;;) {
    show(await call("POST", `projects/${project}/next/`));
    if (task) return;
    const { status } = await call("GET", `projects/${project}/`);
    byId("waiting").firstElementChild.textContent = WAITING[status];
    await pause(status === "reviewing" ? 1000 : 4000);
  }
}

async function answer(verdict) {
  if (!task || performance.now() - shownAt < SHORTEST_LOOK_MS) return;
  const answered = task;
  task = null;
  await call("POST", `tasks/${answered.id}/verdict/`, { verdict });
  byId("answered").textContent = Number(byId("answered").textContent) + 1;
  await fetchNext();
}

for (const button of buttons) button.addEventListener("click", () => answer(button.dataset.verdict));
addEventListener("keydown", (event) => {
  const verdict = KEYS[event.key.toLowerCase()];
  if (verdict && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) answer(verdict);
});
fetchNext();
