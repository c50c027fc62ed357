// Groups of unknown visits, each named or dismissed with one tap.

import { $, api, ask, button, counted, element, toast, when } from "./common.js";
import { nameField } from "./names.js";

const MOST_PICTURES = 40;
const leftOut = new Set();
// Drawing a card again would fetch its pictures again.
let pictures = new Map();
let timer, shown;

export function open() {
  close();
  timer = setInterval(() => load().catch(() => {}), 2000);
  load();
}

export function close() {
  clearInterval(timer);
}

async function load() {
  const groups = await api("GET", "review");
  // Redrawing would take the keyboard's focus away.
  if (JSON.stringify(groups) === shown) return;
  shown = JSON.stringify(groups);
  const ids = groups.flatMap(({ visits }) => visits.slice(0, MOST_PICTURES).map(({ id }) => id));
  pictures = new Map(ids.map((id) => [id, pictures.get(id) ?? picture(id)]));
  for (const [id, made] of pictures) made.ariaPressed = !leftOut.has(id);
  const none = element("p", { className: "card empty" }, "Nothing to review.");
  $("groups").replaceChildren(...(groups.length ? groups.map(card) : [none]));
}

function card({ visits, suggestion, class_id }) {
  const all = visits.map(({ id }) => id);
  const chosen = () => {
    const ids = all.filter((id) => !leftOut.has(id));
    if (!ids.length) throw new Error("Every picture is left out. Tap one to bring it back.");
    return ids;
  };
  const settle = async (action, body) => {
    const done = await api("POST", `review/${action}`, { body: { visits: chosen(), ...body } });
    for (const id of all) leftOut.delete(id);
    if (done) toast(done.text);
    await load();
  };
  const name = (label, more) => settle("name", { label, ...more });
  const askName = () => {
    const typed = nameField("Name");
    ask("Who or what is this?", [typed], "Save", async (_, same_person) => name(await typed.meant(), { same_person }));
  };
  return element("article", { className: "card" },
    element("div", { className: "line" },
      element("strong", {}, counted(visits.length, "visit")),
      element("span", { className: "dim small" }, visits[0].time_s === null ? `last at ${when(visits[0].at)}` : `at ${clock(visits[0].time_s)}`)),
    element("div", { className: "snaps" }, ...all.map((id) => pictures.get(id))),
    element("div", { className: "row actions" },
      suggestion && button(`It is “${suggestion}”`, () => name(suggestion, { class_id })),
      button("Name it", askName, "primary"),
      button("None of mine", () => name(null)),
      button("Dismiss", () => settle("dismiss"))));
}

const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19);

function picture(id) {
  const made = element("button", {},
    element("img", { loading: "lazy", src: `api/review/${id}`, alt: "An unnamed visit" }));
  made.onclick = () => {
    if (!leftOut.delete(id)) leftOut.add(id);
    made.ariaPressed = !leftOut.has(id);
  };
  return made;
}
