// The gallery in two dimensions, with each class's scores beside it.

import { $, api, element } from "./common.js";

const chart = $("chart");
const view = { x: 0, y: 0, zoom: 1 };
const pointers = new Map();
let map, timer, seed = 0, subjects = [];

const tint = (index, alpha = 1) => `hsl(${(index * 137.5 + 205) % 360} 65% 52% / ${alpha})`;
const tone = (name) => getComputedStyle(chart).getPropertyValue(`--${name}`);

export { load as changed };

export function open() {
  close();
  timer = setInterval(follow, 250);
  load();
}

export function close() {
  clearInterval(timer);
}

async function load() {
  const chosen = ["ways", "shots"].filter((name) => $(name).value).map((name) => [name, $(name).value]);
  $("map-note").textContent = "Working it out…";
  try {
    map = await api("GET", "map", { query: [["seed", seed], ...chosen] });
    const part = map.available > map.classes.length ? ` It shows ${map.classes.length} of ${map.available} classes.` : "";
    $("map-note").textContent = "● snaps  ◆ prototypes  ○ held-out snaps, green if right  ◎ in view now. "
      + `This is a projection: its distances and regions only approximate the real ones.${part}`;
  } catch (error) {
    map = null;
    $("map-note").textContent = error.message;
  }
  $("scores").replaceChildren(...(map?.classes ?? []).map(score));
  draw();
}

function score({ label, accuracy, distance, needs_snaps: needy }, index) {
  const bar = (name, value, text) => {
    const fill = element("i");
    Object.assign(fill.style, { width: `${100 * (value ?? 0)}%`, color: tint(index) });
    return [element("span", {}, name), element("div", { className: "meter" }, fill), element("span", {}, value === null ? "–" : text)];
  };
  return element("li", {},
    element("div", { className: "line" }, element("strong", {}, label), element("span", { className: "warn small" }, needy && "needs more snaps")),
    element("div", { className: "bars dim small" },
      ...bar("accuracy", accuracy, `${Math.round(100 * accuracy)}%`), ...bar("distance", distance, distance?.toFixed(2))));
}

async function follow() {
  if (!map) return;
  subjects = await api("GET", `map/${map.id}/live`).catch(() => []);
  draw();
}

/** The part of the plane that is nearer to one prototype than to any other. */
function region(own, all) {
  let corners = [[-99, -99], [99, -99], [99, 99], [-99, 99]];
  for (const other of all) {
    if (other === own) continue;
    const side = ([x, y]) => (x - other[0]) ** 2 + (y - other[1]) ** 2 - (x - own[0]) ** 2 - (y - own[1]) ** 2;
    corners = corners.flatMap((a, index) => {
      const b = corners[(index + 1) % corners.length];
      const share = side(a) / (side(a) - side(b));
      const crossing = side(a) * side(b) < 0 ? [a.map((value, i) => value + share * (b[i] - value))] : [];
      return side(a) >= 0 ? [a, ...crossing] : crossing;
    });
  }
  return corners;
}

function draw() {
  const [width, height, pen] = [chart.clientWidth, chart.clientHeight, chart.getContext("2d")];
  Object.assign(chart, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  if (!map) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "600 13px system-ui", textAlign: "center", lineWidth: 2 });
  const scale = (view.zoom * Math.min(width, height)) / 2.7;
  const place = ([x, y]) => [width / 2 + view.x + x * scale, height / 2 + view.y + y * scale];
  const paint = (trace, fill, stroke) => {
    pen.beginPath();
    trace();
    if (fill) Object.assign(pen, { fillStyle: fill }).fill();
    if (stroke) Object.assign(pen, { strokeStyle: stroke }).stroke();
  };
  const polygon = (corners) => () => (corners.forEach((corner) => pen.lineTo(...corner)), pen.closePath());
  const circle = (at, radius) => () => pen.arc(...place(at), radius, 0, 2 * Math.PI);
  const written = [];
  /** At the first of the offsets where it covers no other text, if there is one. */
  const write = (whole, at, offsets) => {
    const text = [...whole].length > 24 ? `${[...whole].slice(0, 23).join("")}…` : whole;
    const [[x, y], half] = [place(at), pen.measureText(text).width / 2];
    const free = (top) => written.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.top - top) > 14);
    const top = offsets.map((offset) => y + offset).find(free);
    if (top === undefined) return;
    written.push({ x, top, half });
    Object.assign(pen, { fillStyle: tone("text") }).fillText(text, x, top);
  };

  const anchors = map.classes.map(({ at }) => at);
  map.regions ??= anchors.map((at) => region(at, anchors));
  map.regions.forEach((corners, index) => paint(polygon(corners.map(place)), tint(index, 0.15)));
  map.classes.forEach(({ at }, index) => {
    const [x, y] = place(at);
    paint(polygon([[x, y - 10], [x + 10, y], [x, y + 10], [x - 10, y]]), tint(index), tone("text"));
  });
  for (const { x, y, owner } of map.snaps) paint(circle([x, y], 4), tint(owner), tone("card"));
  for (const { x, y, right } of map.queries) paint(circle([x, y], 6), null, tone(right ? "good" : "bad"));
  for (const { caption, at } of subjects) {
    paint(circle(at, 13), null, tone("text"));
    paint(circle(at, 5), tone("text"));
    write(`now: ${caption}`, at, [30, 45, -22]);
  }
  for (const { label, at } of map.classes) write(label, at, [-22, 28, -37, 43]);
}

function move(x, y, factor = 1, about = [0, 0]) {
  const zoom = Math.min(20, Math.max(0.4, view.zoom * factor));
  view.x = (view.x - about[0]) * (zoom / view.zoom) + about[0] + x;
  view.y = (view.y - about[1]) * (zoom / view.zoom) + about[1] + y;
  view.zoom = zoom;
  draw();
}

const fromCentre = ({ offsetX, offsetY }) => [offsetX - chart.clientWidth / 2, offsetY - chart.clientHeight / 2];

chart.onpointerdown = (event) => {
  chart.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, fromCentre(event));
};
chart.onpointerup = chart.onpointercancel = (event) => pointers.delete(event.pointerId);
chart.onpointermove = (event) => {
  const [before, now] = [pointers.get(event.pointerId), fromCentre(event)];
  if (!before) return;
  pointers.set(event.pointerId, now);
  const other = [...pointers.values()].find((pointer) => pointer !== now);
  const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
  if (other) move(0, 0, apart(now) / apart(before), other);
  else move(now[0] - before[0], now[1] - before[1]);
};
chart.onwheel = (event) => {
  event.preventDefault();
  move(0, 0, Math.exp(-event.deltaY / 500), fromCentre(event));
};
chart.onkeydown = (event) => {
  const step = {
    ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40],
    "+": [0, 0, 1.3], "=": [0, 0, 1.3], "-": [0, 0, 1 / 1.3],
  }[event.key];
  if (!step) return;
  event.preventDefault();
  move(...step);
};
$("zoom-in").onclick = () => move(0, 0, 1.3);
$("zoom-out").onclick = () => move(0, 0, 1 / 1.3);
$("episode").onsubmit = (event) => {
  event.preventDefault();
  seed += 1;
  load();
};
addEventListener("resize", draw);
