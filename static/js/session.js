// Tells the server of keys and clicks, warns before the session ends, and then leaves the page, so
// that no record stays on an unattended screen.

import { headers, sendWhatWaits } from "./outbox.js";

const idle = Number(document.body.dataset.idle);
const WARNING_SECONDS = Math.min(120, idle / 3);
const BETWEEN_REPORTS_MS = Math.min(30, idle / 10) * 1000;
const warning = document.getElementById("idle-warning");
let reportedAt = Date.now();
let endsAt = Date.now() + idle * 1000;

async function ask(method) {
  try {
    const response = await fetch("/session/", { method, headers: headers(), signal: AbortSignal.timeout(15_000) });
    if (response.ok || response.status === 401) endsAt = Date.now() + (await response.json()).seconds * 1000;
  } catch {
    // Out of reach. The page stays for as long as somebody works at it.
  }
  warning.hidden = endsAt <= Date.now() || endsAt - Date.now() > WARNING_SECONDS * 1000;
}

function reportActivity() {
  if (Date.now() - reportedAt < BETWEEN_REPORTS_MS) return;
  reportedAt = Date.now();
  endsAt = reportedAt + idle * 1000;
  ask("POST");
}

function watchLater() {
  const left = (endsAt - Date.now()) / 1000;
  setTimeout(watch, Math.min(60, left > WARNING_SECONDS ? left - WARNING_SECONDS : left) * 1000 + 100);
}

async function watch() {
  // Somebody is waiting for their upload, which would be lost with the session.
  if (document.querySelector("[data-sending]:not([hidden])")) reportActivity();
  await ask("GET");
  if (Date.now() < endsAt) return watchLater();
  document.querySelector("main").hidden = true;
  location.assign(`/login/?next=${encodeURIComponent(location.pathname + location.search)}`);
}

for (const kind of ["keydown", "click", "wheel", "touchstart"]) addEventListener(kind, reportActivity, { capture: true, passive: true });
watchLater();
if (!document.getElementById("desk")) sendWhatWaits();
