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

export function when(moment) {
  const date = new Date(moment);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", ...(today ? {} : { dateStyle: "medium" }) });
}

export async function api(method, path, { query, body } = {}) {
  const json = body && !(body instanceof FormData);
  const response = await fetch(`api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`, {
    method,
    headers: json ? { "Content-Type": "application/json" } : {},
    body: json ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("The device does not answer. Check that it is running.");
  });
  if (!response.ok) {
    throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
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

/** A field that suggests the names of existing classes. */
export function nameField(text, properties = {}) {
  const made = field(text, { maxLength: 120, ...properties });
  made.input.setAttribute("list", "labels");
  made.input.oninput = async () => {
    const { classes } = await api("GET", "classes", { query: { search: made.input.value, limit: 20 } });
    $("labels").replaceChildren(...classes.map(({ label }) => element("option", { value: label })));
  };
  return made;
}

/** Ask before acting. If the action fails, the dialog stays open and says why. */
export function ask(title, parts, verb, action) {
  const [dialog, ok] = [$("dialog"), $("dialog-ok")];
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...parts.map((part) => part.label ?? part));
  $("dialog-error").textContent = "";
  ok.textContent = verb;
  $("dialog-cancel").onclick = () => dialog.close();
  dialog.firstElementChild.onsubmit = async (event) => {
    event.preventDefault();
    ok.disabled = true;
    try {
      await action();
      dialog.close();
    } catch (error) {
      $("dialog-error").textContent = error.message;
    }
    ok.disabled = false;
  };
  dialog.showModal();
}
