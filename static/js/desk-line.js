// The line to the server. An answer waits in the browser's storage until the server has it.

const { project, user, mode } = document.getElementById("desk").dataset;
const OUTBOX = `linkclerk/${project}/${user}/`;
const PATIENCE_MS = 15_000;

export class Refusal extends Error {
  // The status is 0 when the server was not reached.
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

// Read afresh for every call, since logging in again in another tab changes it.
const csrfToken = () => document.cookie.match(/(?:^|; )linkclerk_csrf=([^;]*)/)?.[1] ?? "";

export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken() };
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(`/api/v1/${path}`, options).catch(() => null);
  if (response?.status === 204) return null;
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw new Refusal(answer ? response.status : 0, answer?.detail ?? Object.values(answer ?? {}).join(" "));
}

export const callProject = (path, body) => call("POST", `projects/${project}/${path}`, { mode, ...body });
export const projectStatus = async () => (await call("GET", `projects/${project}/`)).status;
export const recentAnswers = () => call("GET", `projects/${project}/history/?mode=${mode}`);

// Each letter has a key of its own, so that two tabs cannot overwrite each other's.
const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(OUTBOX)).sort();
let lastStamp = Math.max(0, ...keys().map((key) => parseInt(key.slice(OUTBOX.length))));

export const unsent = () => keys().length;

export function post(task, action, body) {
  lastStamp = Math.max(Date.now(), lastStamp + 1);
  localStorage.setItem(`${OUTBOX}${lastStamp}/${task.id}`, JSON.stringify({ id: task.id, mode, action, body }));
}

// In order. A letter is dropped only once the server has taken it, or has refused it for good.
export async function deliver({ holding, onReceipt, onRefusal }) {
  for (let key; (key = keys()[0]); localStorage.removeItem(key)) {
    const letter = JSON.parse(localStorage.getItem(key));
    if (!letter) continue;
    // The last answer brings the next task back with it.
    const asksForNext = letter.action === "verdict" && letter.mode === mode && unsent() === 1;
    const body = asksForNext ? { ...letter.body, holding: holding() } : letter.body;
    try {
      onReceipt(letter, await call("POST", `tasks/${letter.id}/${letter.action}/`, body));
    } catch (error) {
      if (![400, 409].includes(error.status)) throw error;
      onRefusal(error);
    }
  }
}
