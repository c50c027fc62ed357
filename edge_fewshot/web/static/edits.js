// The dialogs that change a class. Each ends by calling `changed`, with its id if it is still there.
// Each names its class by id: while a dialog is open, the label may pass to another.

import { api } from "./api.js";
import { element, toast } from "./common.js";
import { ask, field, note } from "./dialog.js";
import { nameField } from "./names.js";

// The device's own limits for one request.
const MOST_PHOTOS = 50;
const MOST_MEGABYTES = 200;

export function rename({ label, class_id }, changed) {
  const name = field("New name", { value: label, maxLength: 120 });
  ask(`Rename “${label}”`, [name], "Rename", () =>
    api("PATCH", "classes", { query: { class_id }, body: { label: name.input.value } }).then(() => changed(class_id)));
  name.input.select();
}

export function expire({ label, class_id, expires }, changed) {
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
  ask(`Expiry of “${label}”`, [span, time, never], "Set", async () => {
    const typed = span.input.value.trim() || time.input.value;
    if (!typed && !never.input.checked) throw new Error("Give a span or a time, or tick “never”.");
    if (typed && typed === was) return;
    await api("PATCH", "classes", { query: { class_id }, body: { expires: typed ? inOwnZone(typed) : null } });
    changed(class_id);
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

/** Without `into`, it asks for that class's name. */
export function join({ label, class_id }, changed, into) {
  const other = into ? { label: element("p", {}, `Both will be called “${into}”.`), meant: () => into } : nameField("Move its snaps into the class called");
  ask(`Join “${label}” to ${into ? `“${into}”` : "another class"}`, [other, note("The two keep the later of their expiries.")], "Join", async () => {
    await api("POST", "classes/join", { query: { class_id, into: await other.meant() } });
    changed(class_id);
  });
}

export function forget({ label, class_id }, changed) {
  ask(`Delete “${label}”?`, [element("p", {}, "Its snaps and visits are erased for good.")], "Delete", () =>
    api("DELETE", "classes", { query: { class_id } }).then(() => changed()));
}

export function deleteSnap({ label, snap_ids, details, words }, id, changed) {
  const last = label && snap_ids.length === 1 && !details && !words;
  const warning = element("p", {}, last ? "It is the last one, so its class goes too." : "This cannot be undone.");
  ask("Delete this snap?", [element("img", { src: `api/snaps/${id}`, alt: "" }), warning], "Delete", () =>
    api("DELETE", `snaps/${id}`).then(() => changed()));
}

/** Without a class, it asks for a name. */
export function upload(one, changed) {
  const name = !one && nameField("Name");
  const photos = field(`Photos (up to ${MOST_PHOTOS})`, { type: "file", multiple: true, accept: "image/*,.heic,.heif" });
  ask(one ? `Add photos to “${one.label}”` : "Enrol from photos", one ? [photos] : [name, photos], "Enrol", async ({ signal, progress, samePerson }) => {
    const [files, body] = [[...photos.input.files], new FormData()];
    if (files.length > MOST_PHOTOS) throw new Error(`Those are ${files.length} photos. Choose at most ${MOST_PHOTOS}; ten varied ones are plenty.`);
    // The device would hang up before its refusal could be read.
    if (files.reduce((sum, { size }) => sum + size, 0) > 0.99e6 * MOST_MEGABYTES) throw new Error(`Those are more than ${MOST_MEGABYTES} MB. Choose fewer.`);
    body.append(...(one ? ["class_id", one.class_id] : ["label", await name.meant()]));
    body.append("same_person", samePerson);
    for (const photo of files) body.append("photos", photo);
    progress(0);
    const done = await api("POST", "enrol", { body, signal, progress });
    toast([done.text, ...done.skipped.map((why) => `Skipped: ${why}`), ...done.warnings].join(" "));
    changed(done.class_id);
  });
}
