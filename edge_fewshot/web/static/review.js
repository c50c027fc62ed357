// Groups of recent unknown visits, each named or dismissed with one tap.

import { $, api, ask, button, counted, element, nameField, toast, when } from "./common.js";

const leftOut = new Set();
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
    ask("Who or what is this?", [typed], "Save", (_, same_person) => name(typed.input.value, { same_person }));
  };
  return element("article", { className: "card" },
    element("div", { className: "line" },
      element("strong", {}, counted(visits.length, "visit")),
      element("span", { className: "dim small" }, `last at ${when(visits[0].at)}`)),
    element("div", { className: "snaps" }, ...all.map(picture)),
    element("div", { className: "row actions" },
      suggestion && button(`It is “${suggestion}”`, () => name(suggestion, { class_id })),
      button("Name it", askName, "primary"),
      button("None of mine", () => name(null)),
      button("Dismiss", () => settle("dismiss"))));
}

function picture(id) {
  const made = element("button", { ariaPressed: !leftOut.has(id) },
    element("img", { loading: "lazy", src: `api/review/${id}`, alt: "An unnamed visit" }));
  made.onclick = () => {
    if (!leftOut.delete(id)) leftOut.add(id);
    made.ariaPressed = !leftOut.has(id);
  };
  return made;
}
