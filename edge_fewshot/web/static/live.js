// The live picture, the keys, and the recent visits.

import { $, PAGE_ID, api, ask, brief, counted, element, when } from "./common.js";
import { complete } from "./names.js";
import { keystrokes } from "./scanner.js";

const completions = complete($("answer"), $("completions"));
let timer, numbered, totals, nextUp, codeStarts = [], offered = [], sending = Promise.resolve(), unanswered = 0;

export function open() {
  close();
  timer = setInterval(showVisits, 1500);
  showVisits();
}

export function close() {
  clearInterval(timer);
  $("picture").removeAttribute("src");
}

export function update(status) {
  const main = status.subjects.find((subject) => subject.marked);
  const tone = main ? (main.label ? "good" : "warn") : "dim";
  if (status.camera && !$("picture").hasAttribute("src")) $("picture").src = `api/picture?${Date.now()}`;
  $("picture").hidden = !status.size;
  $("no-picture").hidden = status.camera;
  setText($("headline"), status.headline);
  $("headline").className = $("similarity").className = tone;
  $("similarity").style.width = `${100 * (main?.similarity ?? 0)}%`;
  showBoxes(status);
  showSnaps(status.snaps);
  showNumbered(status.numbered);
  showCandidates(status.candidates);
  showTotals(status.totals);
  showLineup(status);
  for (const key of document.querySelectorAll("#keys button:not([data-key=u], [data-key=r]), #numbered button")) key.disabled = !status.camera;
  // A status from before our own key press must not take the name field away again.
  if (!unanswered) showPrompt(status.prompt?.page === PAGE_ID ? status.prompt : null);
  const elsewhere = status.prompt && status.prompt.page !== PAGE_ID;
  setText($("coaching"), elsewhere ? "Someone else is typing a name." : status.message);
}

// A screen reader says a live region again each time it is set.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function showBoxes({ subjects: followed, size }) {
  const subjects = followed.filter(({ box }) => box);
  const [boxes, picture] = [$("boxes"), $("picture")];
  boxes.style.cssText = `left:${picture.offsetLeft}px;top:0;width:${picture.width}px;height:${picture.height}px`;
  while (boxes.children.length > subjects.length) boxes.lastChild.remove();
  subjects.forEach((subject, index) => {
    const box = boxes.children[index] ?? boxes.appendChild(element("div", {}, element("span")));
    const [left, top, width, height] = subject.box.map((value, i) => `${(100 * value) / size[i % 2]}%`);
    Object.assign(box.style, { left, top, width, height });
    box.className = `box${subject.label ? " named" : ""}${subject.marked ? " marked" : ""}`;
    box.firstChild.textContent = subject.caption;
  });
}

function showSnaps(tags) {
  const shown = new Map([...$("taken").children].map((image) => [image.getAttribute("src"), image]));
  const sources = tags.map((tag) => `api/status/snaps/${tag}`);
  if (`${sources}` === `${[...shown.keys()]}`) return;
  $("taken").hidden = !tags.length;
  $("taken").replaceChildren(...sources.map((src) => shown.get(src) ?? element("img", { src, alt: "A snap" })));
}

function showNumbered(labels) {
  if (JSON.stringify(labels) === numbered) return;
  numbered = JSON.stringify(labels);
  const buttons = labels.map((label, index) =>
    element("button", { onclick: () => press(`${index + 1}`) }, element("kbd", {}, `${index + 1}`), ` ${label}`));
  const none = element("p", { className: "dim" }, "Nothing yet. Show the camera something and press Enrol.");
  $("numbered").replaceChildren(...(buttons.length ? buttons : [none]));
}

function showCandidates(candidates) {
  if (JSON.stringify(candidates) === JSON.stringify(offered)) return;
  offered = candidates;
  $("offer").hidden = !candidates.length;
  $("candidates").replaceChildren(...candidates.map(({ key, label, class_id }) => {
    const src = `api/classes/picture?${new URLSearchParams({ class_id })}`;
    const picture = element("img", { src, alt: "", onerror: () => picture.remove() });
    return element("button", { onclick: () => send("pick", { class_id }) },
      picture, element("span", {}, label), element("kbd", {}, key));
  }));
}

function showTotals(now) {
  if (JSON.stringify(now) === totals) return;
  totals = JSON.stringify(now);
  const { since, total, unknown, classes } = now;
  const others = total - unknown - classes.reduce((sum, { count }) => sum + count, 0);
  const line = (label, count, className = "") =>
    element("li", { className: `line ${className}` }, element("span", {}, label), element("span", {}, count.toLocaleString()));
  $("since").textContent = `since ${when(since)}`;
  $("totals").replaceChildren(...[
    ...classes.map(({ label, count }) => line(label, count)),
    others && line("other classes", others, "dim"), unknown && line("unknown", unknown, "warn"), line("In all", total, "sum"),
  ].filter(Boolean));
}

function showLineup({ waiting, next_up, code_starts, camera, prompt }) {
  [nextUp, codeStarts] = [next_up, code_starts];
  $("catalogue").hidden = !waiting || !camera;
  $("teach").hidden = Boolean(next_up);
  setText($("waiting"), `${counted(waiting, "product")} without snaps.`);
  $("lineup").hidden = !next_up || Boolean(prompt);
  setText($("next-up"), next_up?.label ?? "");
  setText($("next-details"), brief(next_up?.details));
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

async function showVisits() {
  const visits = await api("GET", "visits", { query: { limit: 12 } }).catch(() => null);
  if (!visits) return;
  const lines = visits.map(({ label, arrived }) =>
    element("li", { className: "line" },
      element("span", { className: label ? "" : "warn" }, label ?? "unknown"),
      element("time", { className: "dim small" }, when(arrived))));
  $("visits").replaceChildren(...(lines.length ? lines : [element("li", { className: "dim" }, "None yet.")]));
}

// One at a time, so that a quickly typed name cannot overtake the key that asked for it.
async function send(path, body) {
  unanswered += 1;
  const sent = sending.then(() => api("POST", path, { body }));
  sending = sent.catch(() => {});
  update(await sent.finally(() => (unanswered -= 1)));
}

function press(key) {
  // At once, so that the very next key is already text.
  if (key === "w" || (" e".includes(key) && !nextUp)) showPrompt({ question: "Name", default: "" });
  send("keys", { key });
}

for (const key of document.querySelectorAll("[data-key]")) key.onclick = () => press(key.dataset.key);
$("reset").onclick = () => ask("Reset the totals?", [element("p", {}, "The history keeps every visit.")], "Reset", () => api("DELETE", "totals"));
$("cancel").onclick = () => send("answer", { text: null });
$("prompt").onsubmit = (event) => {
  event.preventDefault();
  send("answer", { text: $("answer").value });
  completions.clear(); // another question may follow
};

function pressTyped(character) {
  const key = character.toLowerCase();
  // By its id, because the device may be offering something else by the time that this arrives.
  const picked = offered.find((candidate) => candidate.key === key);
  if (picked) send("pick", { class_id: picked.class_id });
  else if (/^[ e1-9wurbtnz]$/.test(key)) press(key);
}

const typing = keystrokes(pressTyped, (code) => send("scan", { code }));

addEventListener("keydown", (event) => {
  const { key } = event;
  if ($("live-page").hidden || $("dialog").open || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (key === "Escape") return send("answer", { text: null });
  // Space on a button that has the keyboard's focus presses that button.
  if (!$("prompt").hidden || (key === " " && event.target.matches("button"))) return;
  const lower = key.toLowerCase();
  // What follows such a key is a name, and must not be held back.
  const asks = " ew".includes(lower) && !codeStarts.includes(lower);
  if (key === "Enter" ? typing.enter() : key.length === 1 && typing.add(key, asks)) event.preventDefault();
});
