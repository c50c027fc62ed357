// The classes with their snaps, a screenful at a time.

import { $, api, ask, button, counted, element, field, nameField, toast, when } from "./common.js";

const PAGE = 24;
let shown = PAGE, latest = 0;

export { load as open, load as changed };

async function load() {
  const [search, request] = [$("search").value, ++latest];
  const found = await api("GET", "classes", { query: { search, limit: shown } });
  if (request !== latest) return;
  const cards = found.classes.map(card);
  if (found.none_of_mine.length && !search) {
    cards.push(element("article", { className: "card" },
      element("h3", {}, "None of mine"), snaps(found.none_of_mine, "none of mine")));
  }
  $("classes").replaceChildren(...cards);
  $("count").textContent = found.total || search
    ? counted(found.total, "class")
    : "Nothing is enrolled yet. Use the camera on the Live page, or enrol from photos.";
  $("more").hidden = found.total <= shown;
}

function card({ label, snap_ids: ids, expires, words }) {
  const facts = [counted(ids.length, "snap"), words && `“${words}”`, expires && `until ${when(expires)}`];
  const actions = { Rename: rename, Add: upload, Expiry: expire, Join: join, Delete: forget };
  return element("article", { className: "card", ariaLabel: label },
    element("div", {}, element("h2", {}, label), element("p", { className: "dim small" }, facts.filter(Boolean).join(" · "))),
    snaps(ids, label),
    element("div", { className: "row actions" }, ...Object.entries(actions).map(([text, action]) =>
      button(text, () => action(label), action === forget ? "bad" : ""))));
}

function snaps(ids, label) {
  const picture = (id, alt) => element("img", { loading: "lazy", src: `api/snaps/${id}`, alt });
  const remove = (id) => {
    const note = ids.length > 1 ? "This cannot be undone." : "It is the last one, so its class goes too.";
    change("Delete this snap?", [picture(id, ""), element("p", {}, note)], "Delete", () => api("DELETE", `snaps/${id}`));
  };
  return element("div", { className: "snaps" }, ...ids.map((id, index) =>
    element("button", { title: "Delete this snap", onclick: () => remove(id) }, picture(id, `Delete snap ${index + 1} of ${label}`))));
}

function change(title, parts, verb, action) {
  ask(title, parts, verb, () => action().then(load));
}

function rename(label) {
  const name = field("New name", { value: label, maxLength: 120 });
  change(`Rename “${label}”`, [name], "Rename", () =>
    api("PATCH", "classes", { query: { label }, body: { label: name.input.value } }));
  name.input.select();
}

function expire(label) {
  const span = field("Erase it after a span (8h, 7d) or on a date (2030-12-31). Empty means never.", { required: false });
  change(`Expiry of “${label}”`, [span], "Set", () =>
    api("PATCH", "classes", { query: { label }, body: { expires: span.input.value.trim() } }));
}

function join(label) {
  const into = nameField("Move its snaps into the class called");
  change(`Join “${label}” to another class`, [into], "Join", () =>
    api("POST", "classes/join", { query: { label, into: into.input.value } }));
}

function forget(label) {
  const note = element("p", {}, "Its snaps and visits are erased for good.");
  change(`Delete “${label}”?`, [note], "Delete", () => api("DELETE", "classes", { query: { label } }));
}

function upload(label = "") {
  const name = nameField("Name", { value: label });
  const photos = field("Photos (up to 50)", { type: "file", multiple: true, accept: "image/*,.heic,.heif" });
  change("Enrol from photos", [name, photos], "Enrol", async () => {
    const body = new FormData();
    body.append("label", name.input.value);
    for (const photo of photos.input.files) body.append("photos", photo);
    const done = await api("POST", "enrol", { body });
    const added = `Added ${counted(done.snap_ids.length, "snap")} to “${done.label}”.`;
    toast([added, ...done.skipped.map((why) => `Skipped: ${why}`), ...done.warnings].join(" "));
  });
}

$("upload").onclick = () => upload();
$("search").oninput = () => ((shown = PAGE), load());
$("more").onclick = () => ((shown += 2 * PAGE), load());
