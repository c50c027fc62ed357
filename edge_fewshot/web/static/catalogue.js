// The dialogs that edit a class's details, and that import a catalogue.

import { api } from "./api.js";
import { button, element, toast } from "./common.js";
import { ask, field, note } from "./dialog.js";

const MOST_LISTED = 50;
// The device's own limit.
const MOST_MEGABYTES = 20;

export function editDetails({ label, class_id, details = {} }, changed) {
  const row = ([heading, value]) => element("div", { className: "pair" },
    element("input", { value: heading, maxLength: 100, placeholder: "Heading", ariaLabel: "Heading" }),
    element("textarea", { value, rows: 1, placeholder: "Value", ariaLabel: heading || "Value" }));
  const had = Object.entries(details);
  const rows = element("div", { className: "stack" }, ...(had.length ? had : [["SKU", ""], ["price", ""]]).map(row));
  const add = button("Add a detail", () => rows.appendChild(row(["", ""])).firstChild.focus(), "repeats");
  ask(`Details of “${label}”`, [rows, add, note("An empty value removes that detail.")], "Save", async () => {
    const pairs = [...rows.children].map((pair) => [...pair.children].map(({ value }) => value.trim())).filter(([, value]) => value);
    if (new Set(pairs.map(([heading]) => heading)).size < pairs.length) throw new Error("Two details have the same heading. Give each its own.");
    await api("PATCH", "classes", { query: { class_id }, body: { details: Object.fromEntries(pairs) } });
    changed(class_id);
  });
}

export function importCatalogue(changed) {
  const file = field("A spreadsheet, as CSV or XLSX", { type: "file", accept: ".csv,.tsv,.txt,.xlsx" });
  const column = field("Name column: its heading, if that is not “name” or the like", { required: false });
  ask("Import a catalogue", [file, column], "Import", async ({ progress }) => {
    if (file.input.files[0].size > 1e6 * MOST_MEGABYTES) throw new Error(`That is more than ${MOST_MEGABYTES} MB. Save fewer rows or columns.`);
    const query = column.input.value.trim() ? { name_column: column.input.value } : undefined;
    const done = await api("POST", "catalogue", { query, body: file.input.files[0], progress });
    changed();
    setTimeout(() => report(done)); // once this dialog has closed
  });
}

function report({ text, skipped, warnings, changed }) {
  const lines = [...skipped, ...warnings, ...Object.entries(changed).map(([label, what]) => `“${label}”: ${what}`)];
  if (!lines.length) return toast(text);
  if (lines.length > MOST_LISTED) lines.splice(MOST_LISTED, Infinity, `And ${lines.length - MOST_LISTED} more.`);
  const list = element("ul", { className: "list small" }, ...lines.map((line) => element("li", {}, line)));
  ask(text, [list], "Close");
}
