// Shows one page at a time, and hands it the device's status.

import { $, toast } from "./common.js";
import * as gallery from "./gallery.js";
import * as live from "./live.js";
import * as map from "./map.js";
import * as review from "./review.js";

const pages = { live, gallery, review, map };
let page, stream, revision;

function showLink(text, tone) {
  Object.assign($("link"), { textContent: text, className: `pill ${tone}` });
}

function listen() {
  stream = new EventSource("api/status/stream");
  stream.onopen = () => page.open();
  stream.onerror = () => showLink("Not connected", "bad");
  stream.onmessage = ({ data }) => {
    const status = JSON.parse(data);
    showLink(...(status.camera ? ["Watching", "good"] : [status.ended ? "Recording ended" : "No camera", "warn"]));
    page.update?.(status);
    if (revision && revision !== status.revision) page.changed?.();
    revision = status.revision;
  };
}

// A page that nobody sees holds no stream open, so the device encodes nothing for it.
function show() {
  const name = Object.hasOwn(pages, location.hash.slice(1)) ? location.hash.slice(1) : "live";
  page?.close?.();
  stream?.close();
  page = pages[name];
  for (const other of Object.keys(pages)) $(`${other}-page`).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  if (!document.hidden) listen();
}

addEventListener("hashchange", show);
document.addEventListener("visibilitychange", show);
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
show();
