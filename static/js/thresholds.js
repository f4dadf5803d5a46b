// The threshold explorer. The server works out every figure; the sliders move in log-odds.

const byId = (id) => document.getElementById(id);
const sliders = [byId("low"), byId("high")];
const proposed = (slider) => Number(byId("outcomes").dataset[slider.id]);
let wanted = null;
let showing = null;

function fail(text) {
  byId("failure").textContent = text;
  byId("failure").hidden = !text;
}

// One request at a time. Moves made meanwhile are folded into the next.
async function show() {
  while (wanted) {
    const query = wanted;
    wanted = null;
    const response = await fetch(`?${query}`);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("outcomes")) return location.reload();
    for (const part of page.querySelectorAll("[data-swapped]")) byId(part.id).replaceWith(part);
    history.replaceState(null, "", `?${query}`);
    fail("");
  }
}

const thresholds = Object.fromEntries(sliders.map((slider) => [slider.id, proposed(slider)]));

for (const slider of sliders) {
  const describe = () => slider.setAttribute("aria-valuetext", `${+(100 * thresholds[slider.id]).toFixed(5)}%`);
  slider.value = Math.log(proposed(slider) / (1 - proposed(slider)));
  describe();
  slider.addEventListener("input", () => {
    thresholds[slider.id] = 1 / (1 + Math.exp(-slider.value));
    describe();
    wanted = new URLSearchParams(thresholds);
    showing ??= show()
      .catch(() => fail("The server did not answer. Move a slider to try again."))
      .finally(() => (showing = null));
  });
}

byId("apply").addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  await showing;
  const [band_low, band_high] = sliders.map(proposed);
  const response = await fetch(form.dataset.rules, {
    method: "PATCH",
    headers: { "Content-Type": "application/json", "X-CSRFToken": form.csrfmiddlewaretoken.value },
    body: JSON.stringify({ band_low, band_high, band_is_fixed: true, rule: "probability" }),
  }).catch(() => null);
  if (response?.ok) location.assign(form.dataset.then);
  else fail("The thresholds were not applied. Reload the page and try again.");
});
