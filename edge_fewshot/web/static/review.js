// Groups of unknown visits, each named or dismissed with one tap.

import { api, repeat } from "./api.js";
import { $, button, counted, element, known, redraw, toast, when } from "./common.js";
import { ask } from "./dialog.js";
import { nameField } from "./names.js";

const PAGE = 60, MOST_PICTURES = 40, IN_A_DIALOG = 8;
const leftOut = new Set();
let stop, shown = PAGE, latest = 0;

export function open() {
  stop = repeat(load, 2000);
}

export function close() {
  stop?.();
}

async function load() {
  const request = ++latest;
  const groups = await api("GET", "review");
  if (request !== latest) return;
  redraw($("groups"), groups.length ? groups.slice(0, shown) : [null], card);
  $("more-groups").hidden = groups.length <= shown;
}

function card(group) {
  if (!group) return element("p", { className: "card empty" }, "Nothing to review.");
  const { visits, seen, suggestion, class_id } = group;
  const all = visits.map(({ id }) => id);
  const own = `groups/${all.toSorted()[0]}`;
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
  const askName = async () => {
    const [typed, pictures] = [nameField("Name"), element("div", { className: "snaps" }, ...chosen().slice(0, IN_A_DIALOG).map(image))];
    ask("Who or what is this?", [pictures, typed], "Save", async ({ samePerson }) => name(await typed.meant(), { same_person: samePerson }));
    typed.input.focus();
  };
  return known(own, element("article", { className: "card" },
    element("div", { className: "line" },
      element("strong", {}, seen > 1 ? `Seen ${counted(seen, "time")}` : "Seen once"),
      element("span", { className: "dim small" }, visits[0].time_s === null ? `last at ${when(visits[0].at)}` : `at ${clock(visits[0].time_s)}`)),
    known(`${own}/visits`, element("div", { className: "snaps" }, ...all.slice(0, MOST_PICTURES).map((id) => known(`${own}/${id}`, choice(id))))),
    element("div", { className: "row actions" }, ...[
      suggestion && button(`It is “${suggestion}”`, () => name(suggestion, { class_id })),
      button("Name it", askName, "primary"),
      button("None of mine", () => name(null)),
      button("Dismiss", () => settle("dismiss")),
    ].map((each, index) => each && known(`${own}/${index}`, each)))));
}

const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
const image = (id) => element("img", { loading: "lazy", src: `api/review/${id}`, alt: "An unnamed visit" });

function choice(id) {
  const made = element("button", { ariaPressed: !leftOut.has(id) }, image(id));
  made.onclick = () => {
    if (!leftOut.delete(id)) leftOut.add(id);
    made.ariaPressed = !leftOut.has(id);
  };
  return made;
}

$("more-groups").onclick = () => ((shown += PAGE), load());
