// Who came and when, by day, and the switch that keeps their pictures.

import { api, download, latestOnly, repeat } from "./api.js";
import { $, button, counted, element, redraw, setText, span, toast, totalLines } from "./common.js";
import { ask, note } from "./dialog.js";

const PAGE = 50, MOST_SHOWN = 1000, MOST_TOTALS = 20;
const [askVisits, askTotals] = [latestOnly(), latestOnly()];
let shown = PAGE, stop, summed, settings;

const dayOf = (moment) => new Date(moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 10);
/** By this browser's clock. */
function startOf(day, later = 0) {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + later);
  return moment;
}

function selection() {
  const [day, search] = [$("day").value, $("who").value];
  return { search, ...(day && { since: startOf(day).toISOString(), until: startOf(day, 1).toISOString() }) };
}

export function open() {
  summed = null;
  // An answer that a search overtakes never comes.
  stop = repeat(() => Promise.race([Promise.all([load(), loadSettings()]), new Promise((done) => setTimeout(done, 10_000))]), 2500);
}

export function close() {
  stop?.();
}

export function changed() {
  summed = null;
  load();
}

async function load() {
  const query = selection();
  const visits = await askVisits("visits", { ...query, limit: shown, seen: true });
  const rows = visits.flatMap((visit, index) => {
    const [day, before] = [visit, visits[index - 1]].map((each) => each && dayOf(new Date(each.arrived)));
    return day === before ? [visit] : [day, visit];
  });
  redraw($("visits"), rows, (row) => (row.visit ? entry(row) : heading(row)));
  $("no-visits").hidden = visits.length;
  setText($("no-visits"), `No visits${query.search ? ` by “${query.search}”` : ""}${query.since ? " on this day" : ""}.`);
  $("more-visits").hidden = visits.length < shown || shown >= MOST_SHOWN;
  $("all-shown").hidden = visits.length < MOST_SHOWN;
  const state = JSON.stringify([query, visits.map(({ visit, label }) => [visit, label])]);
  if (state === summed) return;
  const totals = await askTotals("visits/totals", query);
  summed = state;
  setText($("period"), query.since ? "this day" : "all days");
  $("sums").replaceChildren(...totalLines({ ...totals, classes: totals.classes.slice(0, MOST_TOTALS) }));
}

const heading = (day) => element("li", {}, element("h3", {}, startOf(day).toLocaleDateString([], { dateStyle: "full" })));

function entry({ visit, label, arrived, left, direction, has_picture, seen }) {
  const seconds = left && Math.round((new Date(left) - new Date(arrived)) / 1000);
  const lasted = left && (seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`);
  const picture = (alt) => element("img", { loading: "lazy", src: `api/visits/${visit}/picture`, alt });
  const time = new Date(arrived).toLocaleTimeString([], { timeStyle: "short" });
  return element("li", { className: "visit" },
    has_picture && button(picture(`The picture from ${time}`), () => ask(`${label ?? "Unknown"}, at ${time}`, [picture("")], "Close")),
    element("div", { className: "grow" },
      element("strong", { className: label ? "" : "warn" }, label ?? "unknown"),
      !label && seen > 1 && element("a", { href: "#review", className: "pill warn" }, `seen ${counted(seen, "time")}`),
      element("p", { className: "dim small" }, [lasted, direction && `went ${direction}`].filter(Boolean).join(" · "))),
    element("time", { className: "dim" }, time));
}

async function loadSettings() {
  showSettings(await api("GET", "settings"));
}

function showSettings(given) {
  const { recording, keep_pictures_s: kept, keep_visits_s: longest, megabytes, most_megabytes } = (settings = given);
  Object.assign($("keep"), { checked: Boolean(kept), disabled: !recording && !kept });
  const choices = [...new Set([3600, 86_400, 7 * 86_400, 30 * 86_400, longest].filter((each) => each <= longest).concat(kept || []))];
  redraw($("keep-for"), choices.sort((a, b) => a - b), (seconds) => element("option", { value: seconds }, span(seconds)));
  if (document.activeElement !== $("keep-for")) $("keep-for").value = kept;
  $("keep-for").parentNode.hidden = !kept;
  setText($("keeping"), !recording ? "The device was started without a history, so it records no visits."
    : kept ? `They take ${megabytes} of at most ${most_megabytes} MB. Beyond that, the oldest go.`
      : `Then it keeps each visit's best picture, of strangers too, in at most ${most_megabytes} MB. Home Assistant gets them if it is connected.`);
}

async function keepFor(seconds) {
  showSettings(await api("PATCH", "settings", { body: { keep_pictures: seconds && `${seconds}s` } }));
  load();
}

function keepLess(seconds, title) {
  showSettings(settings);
  $("keep-for").value = settings.keep_pictures_s;
  ask(title, [note("The visits themselves stay. This cannot be undone.")], "Erase", () => keepFor(seconds));
}

$("keep").onchange = () => ($("keep").checked ? keepFor(Math.min(7 * 86_400, settings.keep_visits_s)) : keepLess(null, "Erase all pictures of visits?"));
$("keep-for").onchange = () => {
  const seconds = Number($("keep-for").value);
  seconds < settings.keep_pictures_s ? keepLess(seconds, `Erase the pictures that are older than ${span(seconds)}?`) : keepFor(seconds);
};

function showDay(day) {
  [$("day").value, shown] = [day, PAGE];
  load();
}

$("day").value = dayOf(new Date());
$("day").onchange = () => showDay($("day").value);
$("who").oninput = () => showDay($("who").value.trim() ? "" : dayOf(new Date()));
$("all-days").onclick = () => showDay("");
$("later").onclick = () => showDay(dayOf($("day").value ? startOf($("day").value, 1) : new Date()));
$("earlier").onclick = async () => {
  const until = startOf($("day").value || dayOf(new Date())).toISOString();
  const [last] = await api("GET", "visits", { query: { search: $("who").value, until, limit: 1 } });
  last ? showDay(dayOf(new Date(last.arrived))) : toast("There are no earlier visits.");
};
$("more-visits").onclick = () => ((shown = Math.min(MOST_SHOWN, 3 * shown)), load());
$("visits-csv").onclick = () => download("visits/csv", "visits.csv", selection());
