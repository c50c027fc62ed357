// What the pages share: building elements, drawing them again, and the toast.

export const $ = (id) => document.getElementById(id);

/** Children that are strings become text, so a label can never become markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (text, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, text);

export const counted = (count, noun) =>
  `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

export const brief = (details = {}) => Object.entries(details).map((pair) => pair.join(" ")).join(" · ");

export function when(moment) {
  const date = new Date(moment);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", ...(today ? {} : { dateStyle: "medium" }) });
}

export function span(seconds) {
  const [size, unit] = [[86_400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]].find(([each]) => seconds % each === 0) ?? [1, "second"];
  return counted(seconds / size, unit);
}

export const line = (left, right, className = "") =>
  element("li", { className: `line ${className}` }, element("span", {}, left), element("span", {}, right));

/** Beyond the classes that it lists, the device only gives the sum. */
export function totalLines({ total, unknown, classes }) {
  const others = total - unknown - classes.reduce((sum, { count }) => sum + count, 0);
  const rows = [...classes.map(({ label, count }) => [label, count]), ["other classes", others, "dim"], ["unknown", unknown, "warn"]];
  return [...rows.filter(([, count]) => count), ["In all", total, "sum"]].map(([label, count, tone]) => line(label, count.toLocaleString(), tone));
}

// A screen reader says a live region again each time it is set.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Marks an element as the same one after a redraw. A slash goes between a part and its whole. */
export const known = (id, made) => ((made.dataset.id = id), made);

const withId = (id) => document.querySelector(`[data-id="${CSS.escape(id)}"]`);

/** That element; or, if it has gone, what it was part of. */
export function refocus(id) {
  const found = withId(id);
  if (found && !found.matches("button")) found.tabIndex = -1;
  if (found) found.focus({ preventScroll: true });
  else if (id.includes("/")) refocus(id.slice(0, id.lastIndexOf("/")));
}

/** Draws each value that has changed again, and keeps the focus and where each strip was scrolled to. */
export function redraw(parent, values, draw) {
  const focus = parent.contains(document.activeElement) && document.activeElement.dataset.id;
  const strips = [...parent.querySelectorAll(".snaps[data-id]")].map(({ dataset, scrollLeft }) => [dataset.id, scrollLeft]);
  const had = new Map([...parent.children].map((child) => [child.drawnFrom, child]));
  const children = values.map((value) => {
    const drawnFrom = JSON.stringify(value);
    const same = had.get(drawnFrom);
    had.delete(drawnFrom);
    return same ?? Object.assign(draw(value), { drawnFrom });
  });
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => parent.children[index] === child || parent.insertBefore(child, parent.children[index]));
  for (const [id, left] of strips) withId(id)?.scrollTo({ left });
  if (focus && !parent.contains(document.activeElement)) refocus(focus);
}

let toastTimer;
export function toast(text) {
  $("toast-text").textContent = text;
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 4000 + 70 * text.length);
}
$("toast-close").onclick = () => ($("toast").hidden = true);

// The second tap of a double tap would act again, or hit whatever has taken the control's place.
// Not every browser counts taps, so one that comes soon and near is taken for a second too.
const DOUBLE_TAP_MS = 450;
// A finger lands less exactly than a mouse.
const FINGER_PX = 24;
const MOUSE_PX = 3;
let lastTap;
addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("button:not(.repeats), a")) return;
  const near = matchMedia("(pointer: coarse)").matches ? FINGER_PX : MOUSE_PX;
  const again = event.detail > 1 || (lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS
    && Math.hypot(event.clientX - lastTap.clientX, event.clientY - lastTap.clientY) < near);
  lastTap = event;
  if (!again) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// A button that is clicked does not take the focus, or Space would press it again later.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button, a")) return;
  event.preventDefault();
  if (document.activeElement.matches("button, a")) document.activeElement.blur();
});
