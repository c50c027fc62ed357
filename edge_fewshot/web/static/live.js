// What is in view, the keys, the totals and the recent visits.

import { PAGE_ID, PATIENCE_MS, api, repeat } from "./api.js";
import { $, brief, counted, element, line, redraw, setText, span, totalLines, when } from "./common.js";
import { showDevices } from "./devices.js";
import { ask, field, note } from "./dialog.js";
import { complete } from "./names.js";
import { keystrokes } from "./scanner.js";
import { showStage } from "./stage.js";

/** In place of the device's status, while there is none. */
const UNKNOWN = {
  headline: "Not connected", message: "", camera: false, subjects: [], snaps: [], numbered: [], candidates: [], code_starts: [],
};
const completions = complete($("answer"), $("completions"));
let now = UNKNOWN, stop, sending = Promise.resolve(), unanswered = 0, answeredAt = 0;

export function open() {
  stop = repeat(showVisits, 1500);
}

export function close() {
  stop?.();
  update(UNKNOWN);
  showPrompt(null);
  $("recent").replaceChildren();
}

export function update(status, askedAt = Infinity) {
  now = status;
  const main = status.subjects.find((subject) => subject.marked);
  setText($("headline"), status.headline);
  $("headline").className = $("similarity").className = main ? (main.label ? "good" : "warn") : "dim";
  $("similarity").style.width = `${100 * (main?.similarity ?? 0)}%`;
  showStage(status);
  showSnaps(status.snaps);
  showNumbered(status);
  showCandidates(status.candidates);
  showTotals(status.totals);
  showLineup(status);
  showExpiry(status);
  showDevices(status.sync);
  for (const key of document.querySelectorAll("#live-page [data-key]")) key.disabled = !works(key.dataset.key);
  // A status from before our own key press must not take the name field away again.
  if (!unanswered && askedAt >= answeredAt) showPrompt(status.prompt?.page === PAGE_ID ? status.prompt : null);
  const elsewhere = status.prompt && status.prompt.page !== PAGE_ID;
  setText($("coaching"), elsewhere ? "Someone else is typing a name." : status.message);
}

const works = (key) => now.camera || (now !== UNKNOWN && "urz".includes(key));

function showSnaps(tags) {
  $("taken").hidden = !tags.length;
  redraw($("taken"), tags, (tag) => element("img", { src: `api/status/snaps/${tag}`, alt: "A snap" }));
}

function showNumbered({ numbered, camera }) {
  $("no-classes").hidden = numbered.length || !camera;
  redraw($("numbered"), [...numbered.entries()], ([index, label]) => {
    const made = element("button", { onclick: () => press(made.dataset.key) }, element("kbd", {}, `${index + 1}`), ` ${label}`);
    made.dataset.key = index + 1;
    return made;
  });
}

function showCandidates(candidates) {
  $("offer").hidden = !candidates.length;
  redraw($("candidates"), candidates.map(({ key, label, class_id }) => [key, label, class_id]), ([key, label, class_id]) => {
    const src = `api/classes/picture?${new URLSearchParams({ class_id })}`;
    const picture = element("img", { src, alt: "", onerror: () => picture.remove() });
    return element("button", { onclick: () => send("pick", { class_id }) },
      picture, element("span", {}, label), element("kbd", {}, key));
  });
}

function showTotals(totals) {
  setText($("since"), totals ? `since ${when(totals.since)}` : "");
  redraw($("totals"), totals ? [totals] : [], (shown) => element("ul", { className: "list totals" }, ...totalLines(shown)));
}

function showLineup({ waiting, next_up, camera, prompt }) {
  $("catalogue").hidden = !waiting || !camera;
  $("teach").hidden = Boolean(next_up);
  setText($("waiting"), `${counted(waiting, "product")} without snaps.`);
  $("lineup").hidden = !next_up || Boolean(prompt);
  setText($("next-up"), next_up?.label ?? "");
  setText($("next-details"), brief(next_up?.details));
}

function showExpiry({ people, expires_s, expires_at }) {
  const fate = expires_s ? `erased after ${span(expires_s)}` : expires_at ? `erased at ${when(expires_at)}` : "kept until deleted";
  $("lifetime").hidden = !(people || expires_s || expires_at);
  setText($("lifetime-text"), `A new ${people ? "visitor" : "class"} is ${fate}.`);
}

function changeExpiry() {
  const typed = field("Erase each after a span, like 8h or 7d", { required: false });
  const never = field("Or keep them until they are deleted", { required: false, type: "checkbox" });
  typed.input.oninput = () => (never.input.checked = false);
  never.input.oninput = () => (typed.input.value = "");
  ask(`Expiry of new ${now.people ? "visitors" : "classes"}`, [typed, never, note("Those who are enrolled already keep theirs.")], "Set", async () => {
    if (!typed.input.value.trim() && !never.input.checked) throw new Error("Give a span, or tick the box.");
    await api("PATCH", "settings", { body: { expires: typed.input.value || null } });
  });
}

function showPrompt(prompt) {
  const opening = prompt && $("prompt").hidden;
  $("prompt").hidden = !prompt;
  $("keys").hidden = Boolean(prompt);
  $("completions").hidden = !prompt;
  if (!prompt) return;
  $("question").textContent = prompt.question;
  $("answer").placeholder = prompt.default;
  if (opening) {
    completions.clear();
    $("answer").focus();
  }
}

async function showVisits(wanted) {
  const visits = await api("GET", "visits", { query: { limit: 8 }, timeout: PATIENCE_MS });
  if (!wanted()) return;
  const lines = visits.map(({ label, arrived }) => line(label ?? "unknown", when(arrived), label ? "" : "warn"));
  $("recent").replaceChildren(...(lines.length ? lines : [line("None yet.", "", "dim")]));
}

// One at a time, so that a quickly typed name cannot overtake the key that asked for it.
async function send(path, body) {
  unanswered += 1;
  const sent = sending.then(() => now !== UNKNOWN && api("POST", path, { body, timeout: PATIENCE_MS }));
  sending = sent.catch(() => {});
  const status = await sent.finally(() => ((unanswered -= 1), (answeredAt = performance.now())));
  if (status && now !== UNKNOWN) update(status);
}

function cancel() {
  showPrompt(null);
  send("answer", { text: null });
}

function press(key) {
  if (!works(key)) return;
  // At once, so that the very next key is already text.
  if (key === "w" || (" e".includes(key) && !now.next_up)) showPrompt({ question: "Name", default: "" });
  send("keys", { key });
}

for (const key of document.querySelectorAll("#live-page [data-key]")) key.onclick = () => press(key.dataset.key);
$("lifetime-change").onclick = changeExpiry;
$("reset").onclick = () => ask("Reset the totals?", [element("p", {}, "The history keeps every visit.")], "Reset", () => api("DELETE", "totals"));
$("cancel").onclick = cancel;
$("prompt").onsubmit = (event) => {
  event.preventDefault();
  send("answer", { text: $("answer").value });
  completions.clear(); // another question may follow
};

function pressTyped(character) {
  const key = character.toLowerCase();
  // By its id, because the device may be offering something else by the time that this arrives.
  const picked = now.candidates.find((candidate) => candidate.key === key);
  if (picked) send("pick", { class_id: picked.class_id });
  else if (/^[ e1-9wurbtnz]$/.test(key)) press(key);
}

const typing = keystrokes(pressTyped, (code) => send("scan", { code }));

addEventListener("keydown", (event) => {
  const { key } = event;
  if ($("live-page").hidden || $("dialog").open || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (key === "Escape") return cancel();
  // Space on a button that has the keyboard's focus presses that button.
  if (!$("prompt").hidden || (key === " " && event.target.matches("button"))) return;
  const lower = key.toLowerCase();
  // What follows such a key is a name, and must not be held back.
  const asks = " ew".includes(lower) && !now.code_starts.includes(lower);
  if (key === "Enter" ? typing.enter() : key.length === 1 && typing.add(key, asks)) event.preventDefault();
});
