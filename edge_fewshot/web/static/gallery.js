// The classes with their snaps, a screenful at a time.

import { download, latestOnly } from "./api.js";
import { editDetails, importCatalogue } from "./catalogue.js";
import { $, brief, button, counted, element, known, redraw, when } from "./common.js";
import { deleteSnap, expire, forget, join, rename, upload } from "./edits.js";

const PAGE = 24;
const ACTIONS = { Rename: rename, Add: upload, Details: editDetails, Expiry: expire, Join: join, Delete: forget };
const askClasses = latestOnly();
let shown = PAGE, include, unseen;

export { load as open, load as changed };

/** A class that has just been made or changed is listed, whatever the search and the page. */
function changed(classId) {
  if (classId) include = unseen = classId;
  load();
}

async function load() {
  const [search, waiting] = [$("search").value, $("only-waiting").checked];
  const found = await askClasses("classes", { search, limit: shown, marks: true, ...(waiting && { waiting }), ...(include && { include }) });
  const refused = found.none_of_mine.length && !search && !waiting ? [{ snap_ids: found.none_of_mine }] : [];
  redraw($("classes"), [...found.classes, ...refused], card);
  $("count").textContent = found.total || search || waiting
    ? counted(found.total, "class")
    : "Nothing is enrolled yet. Use the camera on the Live page, or enrol from photos.";
  $("more").hidden = found.total <= shown;
  [...$("classes").children].find(({ dataset }) => dataset.id === `classes/${unseen}`)?.scrollIntoView({ block: "nearest" });
  unseen = null;
}

function card(one) {
  const { label, class_id, snap_ids: ids, expires, words, details, odd = [] } = one;
  const own = `classes/${class_id}`;
  if (!label) return known(own, element("article", { className: "card" }, element("h3", {}, "None of mine"), strip(one, own)));
  const facts = [ids.length || words ? counted(ids.length, "snap") : "Waiting to be taught", words && `“${words}”`, expires && `until ${when(expires)}`];
  return known(own, element("article", { className: "card", ariaLabel: label },
    element("div", {}, element("h2", {}, label), element("p", { className: "dim small" }, facts.filter(Boolean).join(" · "))),
    details && element("p", { className: "details small" }, brief(details)),
    ids.length && strip(one, own),
    odd.length && element("p", { className: "warn small" }, odd.length > 1 ? "The marked snaps do not look like the others." : "The marked snap does not look like the others."),
    element("div", { className: "row actions" }, ...Object.entries(ACTIONS).map(([text, action]) =>
      known(`${own}/${text}`, button(text, () => action(one, changed), action === forget ? "bad" : ""))))));
}

/** The odd ones come first, so that they are seen without scrolling. */
function strip(one, own) {
  const { label = "none of mine", snap_ids, odd = [] } = one;
  const snaps = [...new Set([...odd, ...snap_ids])].map((id, index) => {
    const alt = `Delete snap ${index + 1} of ${label}${odd.includes(id) ? ", which does not look like the others" : ""}`;
    const picture = element("img", { loading: "lazy", src: `api/snaps/${id}`, alt });
    return known(`${own}/snaps/${index}`, button(picture, () => deleteSnap(one, id, changed), odd.includes(id) ? "odd" : ""));
  });
  return known(`${own}/snaps`, element("div", { className: "snaps" }, ...snaps));
}

$("upload").onclick = () => upload(null, changed);
$("import").onclick = () => importCatalogue(changed);
$("catalogue-csv").onclick = () => download("catalogue", "catalogue.csv");
$("backup").onclick = async () => {
  $("backup").disabled = true;
  await download("backup", "edge-fewshot-backup.db").finally(() => ($("backup").disabled = false));
};
$("search").oninput = $("only-waiting").onchange = () => ((shown = PAGE), (include = null), load());
$("more").onclick = () => ((shown += 2 * PAGE), load());
