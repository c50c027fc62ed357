// Shows one page at a time, and hands it the device's status for as long as there is one.

import { PATIENCE_MS, api, repeat } from "./api.js";
import { $, setText, toast } from "./common.js";
import { closeDialog, setConnected } from "./dialog.js";
import * as gallery from "./gallery.js";
import * as live from "./live.js";
import * as map from "./map.js";
import * as review from "./review.js";
import * as visits from "./visits.js";

const pages = { live, visits, gallery, review, map };
const STATES = {
  watching: ["Watching", "good"], starting: ["Starting", "warn"], lost: ["No camera", "bad"],
  none: ["No camera", "warn"], ended: ["Recording ended", "warn"], stalled: ["Stuck", "bad"],
};
let page, opened, stop, revision;

function showLink(text, tone, trouble = "") {
  setText($("link"), text);
  $("link").className = `pill ${tone}`;
  setText($("trouble"), trouble);
  $("trouble").hidden = !trouble;
}

// It asks, and holds no stream: silence then shows, and any number of windows can be open.
async function follow(wanted) {
  const askedAt = performance.now();
  const status = await api("GET", "status", { timeout: PATIENCE_MS }).catch((error) => error);
  if (!wanted()) return;
  if (status instanceof Error) return lose(status);
  showLink(...STATES[status.state]);
  document.querySelector("main").hidden = false;
  setConnected(true);
  if (!opened) page.open();
  else if (revision !== status.revision) page.changed?.();
  [opened, revision] = [true, status.revision];
  page.update?.(status, askedAt);
}

function lose(error) {
  const signedOut = error.status === 401;
  showLink(signedOut ? "Signed out" : "Not connected", "bad", error.message);
  document.querySelector("main").hidden = signedOut || page !== live;
  // An open dialog keeps what was typed, and an upload may only be making the device slow.
  setConnected(false);
  if (signedOut) closeDialog();
  leave();
  throw error;
}

function leave() {
  page?.close?.();
  opened = false;
}

// A page that nobody sees asks for nothing, so the device encodes nothing for it.
function show() {
  const name = Object.hasOwn(pages, location.hash.slice(1)) ? location.hash.slice(1) : "live";
  leave();
  stop?.();
  if (page !== pages[name]) $("pages").scrollTop = 0;
  page = pages[name];
  for (const other of Object.keys(pages)) $(`${other}-page`).hidden = other !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  if (document.hidden) showLink("Paused", "dim");
  else stop = repeat(follow, page === live ? 100 : 600);
}

addEventListener("hashchange", show);
document.addEventListener("visibilitychange", show);
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message);
  // Those are meant for the user, and any other kind is a fault of the page's.
  if (event.reason.name === "Error") event.preventDefault();
});
live.close();
show();
