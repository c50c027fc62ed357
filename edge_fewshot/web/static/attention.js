// The pairs that are confused, and every class by how often it gets its name.

import { latestOnly } from "./api.js";
import { $, button, counted, element, known, redraw, setText } from "./common.js";
import { join, upload } from "./edits.js";

const PAGE = 50;
const askAttention = latestOnly();
let shown = PAGE;

export async function showAttention() {
  setText($("verdict"), "Trying each class…");
  const found = await askAttention("attention", { limit: shown }).catch((error) => error);
  const { total, needing, confused, pairs = [], classes = [] } = found;
  const some = `${needing} of ${counted(total, "class")} ${needing === 1 ? "needs" : "need"} attention`;
  const listed = confused > pairs.length ? `, of which these are the worst ${pairs.length}` : "";
  const alike = confused ? `, and ${counted(confused, "pair")} ${confused === 1 ? "is" : "are"} confused${listed}` : "";
  setText($("verdict"), found.message ?? (!total ? "Nothing is enrolled yet." : needing || confused ? `${some}${alike}.` : "Every class gets its name."));
  redraw($("pairs"), pairs, pair);
  redraw($("scores"), classes, score);
  $("more-scores").hidden = !(total > shown);
}

const adding = (one, own, text = "Add") => known(`${own}/add/${one.class_id}`, button(text, () => upload(one, showAttention)));

function pair([first, second]) {
  const own = `pairs/${first.class_id}${second.class_id}`;
  const side = (one, other) => element("div", { className: "stack" },
    element("strong", {}, one.label),
    element("div", { className: "snaps" }, ...one.snap_ids.map((id) => element("img", { loading: "lazy", src: `api/snaps/${id}`, alt: `A snap of ${one.label}` }))),
    element("div", { className: "row actions" },
      known(`${own}/join/${one.class_id}`, button("Join as this", () => join(other, showAttention, one.label))), adding(one, own, "Add photos")));
  return known(own, element("article", { className: "card", ariaLabel: `${first.label} and ${second.label}` },
    element("div", { className: "sides" }, side(first, second), side(second, first)),
    element("p", { className: "dim small" }, "If they are the same, join them. If not, add photos that show how they differ.")));
}

function score(one) {
  const { label, tried, named, misnamed, fine, rival } = one;
  const fill = element("i", { className: fine ? "good" : "warn" });
  fill.style.width = `${(100 * named) / (tried || 1)}%`;
  const facts = [
    tried ? `Named in ${named} of ${tried} tries` : "Only one distinct snap, so it cannot be tried",
    misnamed && `misnamed in ${misnamed}`, rival && `confused with “${rival}”`,
  ];
  return element("li", { className: "score" },
    element("div", { className: "grow" },
      element("strong", {}, label),
      element("div", { className: "meter" }, fill),
      element("p", { className: `small ${fine && !rival ? "dim" : "warn"}` }, facts.filter(Boolean).join("; "))),
    (!fine || rival) && adding(one, "scores"));
}

$("more-scores").onclick = () => ((shown *= 4), showAttention());
