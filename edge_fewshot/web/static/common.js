// What the pages share: the API, building elements, the dialog and the toast.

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

// It tells this page's questions from another's, and outlasts a reload.
export const PAGE_ID = (sessionStorage.page ??= Math.random().toString(36).slice(2));

export async function api(method, path, { query, body, signal } = {}) {
  const json = body && !(body instanceof FormData || body instanceof Blob);
  const response = await fetch(`api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`, {
    method,
    signal,
    headers: { "X-Page": PAGE_ID, ...(json && { "Content-Type": "application/json" }) },
    body: json ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("The device does not answer. Check that it is running.");
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(detail ?? response.statusText), { status: response.status });
  }
  return response.status === 204 ? null : response.json();
}

let toastTimer;
export function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 3000 + 50 * text.length);
}

export function field(text, properties) {
  const input = element("input", { required: true, autocomplete: "off", ...properties });
  return { input, label: element("label", {}, text, input) };
}

/** Ask before acting; or, without an action, just tell. If it fails, the dialog stays and says why.
 *
 * The action gets a signal that fires if the dialog is closed meanwhile, and whether the user has
 * said that faces which differ are of one person.
 */
export function ask(title, parts, verb, action) {
  const [dialog, ok, cancelled] = [$("dialog"), $("dialog-ok"), new AbortController()];
  const same = field("It is the same person", { type: "checkbox", required: false });
  same.label.hidden = true;
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...[...parts, same].map((part) => part.label ?? part));
  $("dialog-error").textContent = "";
  Object.assign(ok, { textContent: verb, disabled: false });
  $("dialog-cancel").hidden = !action;
  dialog.oncancel = $("dialog-cancel").onclick = () => (cancelled.abort(), dialog.close());
  dialog.firstElementChild.onsubmit = async (event) => {
    event.preventDefault();
    if (!action) return dialog.close();
    ok.disabled = true;
    const error = await action(cancelled.signal, same.input.checked).then(() => null, (failure) => failure);
    if (cancelled.signal.aborted) return;
    ok.disabled = false;
    if (!error) return dialog.close();
    $("dialog-error").textContent = error.message;
    same.label.hidden &&= error.status !== 409;
  };
  dialog.showModal();
}

// The second tap of a double tap would act again, or hit whatever has taken the control's place.
// Not every browser counts taps, so one that comes soon and near is taken for a second too.
const DOUBLE_TAP_MS = 450, FINGER_PX = 24, MOUSE_PX = 3;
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
