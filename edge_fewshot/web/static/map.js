// The gallery in two dimensions.

import { api, latestOnly, repeat } from "./api.js";
import { showAttention } from "./attention.js";
import { $, setText } from "./common.js";

// Each class needs about this many pixels, for its label to have room.
const ROOM = 11_000;
// The device refuses more.
const MOST_WAYS = 60;
const ZOOM_STEP = 1.3;
const chart = $("chart");
const view = { x: 0, y: 0, zoom: 1 };
const pointers = new Map();
const askMap = latestOnly();
let map, stop, seed = 0, subjects = [];

const tint = (index, alpha = 1) => `hsl(${(index * 137.5 + 205) % 360} 65% 52% / ${alpha})`;
const tone = (name) => getComputedStyle(chart).getPropertyValue(`--${name}`);

export function open() {
  stop = repeat(follow, 250);
  changed();
}

export function close() {
  stop?.();
  subjects = [];
  draw();
}

export function changed() {
  showAttention();
  load();
}

async function load() {
  const fitting = Math.min(MOST_WAYS, Math.max(2, Math.floor((chart.clientWidth * chart.clientHeight) / ROOM)));
  const shots = $("shots").value;
  setText($("map-note"), "Working it out…");
  try {
    map = await askMap("map", { seed, ways: Number($("ways").value) || fitting, ...(shots && { shots: Number(shots) }) });
    const part = `${map.classes.length} of ${map.available} classes, ${shots ? "drawn at random" : "those that need it most"}.`;
    setText($("map-note"), `It shows ${map.available > map.classes.length ? part : `all ${map.available} classes${shots ? " that have more snaps than that" : ""}.`}`);
  } catch (error) {
    map = null;
    setText($("map-note"), error.message);
  }
  draw();
}

async function follow(wanted) {
  const before = subjects;
  const found = map ? await api("GET", `map/${map.id}/live`) : [];
  if (wanted()) subjects = found;
  if (before.length || subjects.length) draw();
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
  Object.assign(pen, { font: "600 13px system-ui", textAlign: "center", textBaseline: "middle", lineWidth: 2 });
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
  const square = (at, half) => ((([x, y]) => [x - half, y - half, x + half, y + half])(place(at)));
  const taken = [...map.classes.map(({ at }) => square(at, 12)), ...[...map.snaps, ...map.queries].map(({ x, y }) => square([x, y], 5))];
  /** At the nearest place where it covers nothing, with a line from what it names. */
  const write = (whole, at) => {
    const text = [...whole].length > 22 ? `${[...whole].slice(0, 21).join("")}…` : whole;
    const [[x, y], half] = [place(at), pen.measureText(text).width / 2 + 2];
    if (x < 0 || y < 0 || x > width || y > height) return;
    for (let reach = 14; reach < Math.max(width, height); reach += 9) {
      for (let step = 0; step < 16; step += 1) {
        const [across, down] = [Math.sin((step * Math.PI) / 8), -Math.cos((step * Math.PI) / 8)];
        const [middle, level] = [x + across * (reach + half), y + down * (reach + 8)];
        const [left, top, right, bottom] = [middle - half, level - 8, middle + half, level + 8];
        if (left < 0 || top < 0 || right > width || bottom > height) continue;
        if (taken.some((other) => other[0] < right && left < other[2] && other[1] < bottom && top < other[3])) continue;
        taken.push([left, top, right, bottom]);
        const end = [Math.min(right, Math.max(left, x)), Math.min(bottom, Math.max(top, y))];
        pen.lineWidth = 1;
        paint(polygon([[x + 10 * across, y + 10 * down], end]), null, tone("dim"));
        return Object.assign(pen, { fillStyle: tone("text") }).fillText(text, middle, level);
      }
    }
  };

  const anchors = map.classes.map(({ at }) => at);
  map.regions ??= anchors.map((at) => region(at, anchors));
  map.regions.forEach((corners, index) => paint(polygon(corners.map(place)), tint(index, 0.15)));
  Object.assign(pen, { lineWidth: 32, lineJoin: "round", globalAlpha: 0.45 });
  for (const ends of map.confused) paint(polygon(ends.map((index) => place(anchors[index]))), null, tone("bad"));
  Object.assign(pen, { lineWidth: 2, globalAlpha: 1 });
  for (const { x, y, owner } of map.snaps) paint(circle([x, y], 4), tint(owner), tone("card"));
  for (const { x, y, right } of map.queries) paint(circle([x, y], 6), null, tone(right ? "good" : "bad"));
  anchors.map(place).forEach(([x, y], index) => paint(polygon([[x, y - 9], [x + 9, y], [x, y + 9], [x - 9, y]]), tint(index), tone("text")));
  for (const { at } of subjects) {
    paint(circle(at, 13), null, tone("text"));
    paint(circle(at, 5), tone("text"));
  }
  // The classes first, so that their labels keep still.
  for (const { label, at } of map.classes) write(label, at);
  for (const { caption, at } of subjects) write(`now: ${caption}`, at);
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
    "+": [0, 0, ZOOM_STEP], "=": [0, 0, ZOOM_STEP], "-": [0, 0, 1 / ZOOM_STEP],
  }[event.key];
  if (!step) return;
  event.preventDefault();
  move(...step);
};
$("zoom-in").onclick = () => move(0, 0, ZOOM_STEP);
$("zoom-out").onclick = () => move(0, 0, 1 / ZOOM_STEP);
$("zoom-reset").onclick = () => (Object.assign(view, { x: 0, y: 0, zoom: 1 }), draw());
$("episode").onsubmit = (event) => {
  event.preventDefault();
  seed += 1;
  load();
};
addEventListener("resize", draw);
