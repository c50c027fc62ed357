// The classes with their snaps, a screenful at a time.

import { editDetails, importCatalogue } from "./catalogue.js";
import { $, api, ask, brief, button, counted, element, field, toast, when } from "./common.js";
import { nameField } from "./names.js";

const PAGE = 24;
let shown = PAGE, latest = 0;

export { load as open, load as changed };

async function load() {
  const [search, waiting, request] = [$("search").value, $("only-waiting").checked, ++latest];
  const found = await api("GET", "classes", { query: { search, limit: shown, ...(waiting && { waiting }) } });
  if (request !== latest) return;
  const cards = found.classes.map(card);
  if (found.none_of_mine.length && !search && !waiting) {
    cards.push(element("article", { className: "card" },
      element("h3", {}, "None of mine"), snaps(found.none_of_mine, "none of mine")));
  }
  $("classes").replaceChildren(...cards);
  $("count").textContent = found.total || search || waiting
    ? counted(found.total, "class")
    : "Nothing is enrolled yet. Use the camera on the Live page, or enrol from photos.";
  $("more").hidden = found.total <= shown;
}

function card(known) {
  const { label, snap_ids: ids, expires, words, details } = known;
  const facts = [ids.length || words ? counted(ids.length, "snap") : "Waiting to be taught", words && `“${words}”`, expires && `until ${when(expires)}`];
  const actions = { Rename: rename, Add: upload, Details: (chosen) => editDetails(chosen, load), Expiry: expire, Join: join, Delete: forget };
  return element("article", { className: "card", ariaLabel: label },
    element("div", {}, element("h2", {}, label), element("p", { className: "dim small" }, facts.filter(Boolean).join(" · "))),
    details && element("p", { className: "details small" }, brief(details)),
    ids.length && snaps(ids, label, Boolean(details || words)),
    element("div", { className: "row actions" }, ...Object.entries(actions).map(([text, action]) =>
      button(text, () => action(known), action === forget ? "bad" : ""))));
}

function snaps(ids, label, stays = false) {
  const picture = (id, alt) => element("img", { loading: "lazy", src: `api/snaps/${id}`, alt });
  const remove = (id) => {
    const note = ids.length > 1 || stays ? "This cannot be undone." : "It is the last one, so its class goes too.";
    change("Delete this snap?", [picture(id, ""), element("p", {}, note)], "Delete", () => api("DELETE", `snaps/${id}`));
  };
  return element("div", { className: "snaps" }, ...ids.map((id, index) =>
    element("button", { title: "Delete this snap", onclick: () => remove(id) }, picture(id, `Delete snap ${index + 1} of ${label}`))));
}

function change(title, parts, verb, action) {
  ask(title, parts, verb, (...given) => action(...given).then(load));
}

// Each names its class by id: while a dialog is open, the label may pass to another.
function rename({ label, class_id }) {
  const name = field("New name", { value: label, maxLength: 120 });
  change(`Rename “${label}”`, [name], "Rename", () =>
    api("PATCH", "classes", { query: { class_id }, body: { label: name.input.value } }));
  name.input.select();
}

function expire({ label, class_id, expires }) {
  const span = field("Erase it after a span, like 8h or 7d", { required: false });
  const time = field("Or at this time, by your own clock", { required: false, type: "datetime-local" });
  const never = field("Or never erase it", { required: false, type: "checkbox", checked: !expires });
  const moment = new Date(expires);
  const was = (time.input.value = expires ? new Date(moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16) : "");
  for (const { input } of [span, time, never]) {
    input.oninput = () => {
      for (const other of [span, time]) if (other.input !== input) other.input.value = "";
      never.input.checked &&= input === never.input;
    };
  }
  change(`Expiry of “${label}”`, [span, time, never], "Set", async () => {
    const typed = span.input.value.trim() || time.input.value;
    if (!typed && !never.input.checked) throw new Error("Give a span or a time, or tick “never”.");
    if (typed && typed === was) return;
    await api("PATCH", "classes", { query: { class_id }, body: { expires: typed ? inOwnZone(typed) : null } });
  });
}

/** A typed date or time is meant by this browser's clock, and the device's may be in another zone. */
function inOwnZone(text) {
  const [, day, time] = text.match(/^(\d{4}-\d\d-\d\d)(?:[T ]+([\d:]+))?$/) ?? [];
  if (!day && /[a-z]$/i.test(text)) return text; // a span
  const moment = new Date(`${day}T${time ?? "23:59:59"}`);
  if (!day || moment.getDate() !== Number(day.slice(8))) throw new Error(`“${text}” is not a time. Pick one below.`);
  return moment.toISOString();
}

function join({ label, class_id }) {
  const into = nameField("Move its snaps into the class called");
  const note = element("p", { className: "dim small" }, "The two keep the later of their expiries.");
  change(`Join “${label}” to another class`, [into, note], "Join", async () =>
    api("POST", "classes/join", { query: { class_id, into: await into.meant() } }));
}

function forget({ label, class_id }) {
  const note = element("p", {}, "Its snaps and visits are erased for good.");
  change(`Delete “${label}”?`, [note], "Delete", () => api("DELETE", "classes", { query: { class_id } }));
}

function upload(known) {
  const name = !known && nameField("Name");
  const photos = field("Photos (up to 50)", { type: "file", multiple: true, accept: "image/*,.heic,.heif" });
  const title = known ? `Add photos to “${known.label}”` : "Enrol from photos";
  change(title, known ? [photos] : [name, photos], "Enrol", async (signal, samePerson) => {
    const body = new FormData();
    body.append(...(known ? ["class_id", known.class_id] : ["label", await name.meant()]));
    body.append("same_person", samePerson);
    for (const photo of photos.input.files) body.append("photos", photo);
    const done = await api("POST", "enrol", { body, signal });
    toast([done.text, ...done.skipped.map((why) => `Skipped: ${why}`), ...done.warnings].join(" "));
  });
}

$("upload").onclick = () => upload();
$("import").onclick = () => importCatalogue(load);
$("search").oninput = $("only-waiting").onchange = () => ((shown = PAGE), load());
$("more").onclick = () => ((shown += 2 * PAGE), load());
