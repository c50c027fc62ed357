// Groups of recent unknown visits, each named or dismissed with one tap.

import { $, api, ask, button, counted, element, nameField, toast, when } from "./common.js";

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

function card({ visits, suggestion }) {
  const ids = visits.map(({ id }) => id);
  const name = async (label) => {
    await api("POST", "review/name", { body: { visits: ids, label } });
    toast(label === null ? "Marked as none of yours." : `Named “${label}”.`);
    await load();
  };
  const askName = () => {
    const typed = nameField("Name");
    ask("Who or what is this?", [typed], "Save", () => name(typed.input.value));
  };
  return element("article", { className: "card" },
    element("div", { className: "line" },
      element("strong", {}, counted(visits.length, "visit")),
      element("span", { className: "dim small" }, `last at ${when(visits[0].at)}`)),
    element("div", { className: "snaps" }, ...ids.map((id) =>
      element("img", { loading: "lazy", src: `api/review/${id}`, alt: "An unnamed visit" }))),
    element("div", { className: "row actions" },
      suggestion && button(`It is “${suggestion}”`, () => name(suggestion)),
      button("Name it", askName, "primary"),
      button("None of mine", () => name(null)),
      button("Dismiss", () => api("POST", "review/dismiss", { body: { visits: ids } }).then(load))));
}
