// A button with data-confirm asks first.
// A double click must not send a form twice. If no page comes, it can be sent again after a while.

const PATIENCE_MS = 10_000;
let sentAt = -Infinity;

addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (performance.now() - sentAt < PATIENCE_MS) return event.preventDefault();
  sentAt = performance.now();
});
addEventListener("pageshow", () => (sentAt = -Infinity));
