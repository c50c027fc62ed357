// The one dialog, and its fields.

import { $, element, refocus, toast } from "./common.js";

const dialog = $("dialog");
let cancel, opener, inDialogEntry = false, connected = true, waiting = false;

export function setConnected(now = connected) {
  connected = now;
  $("dialog-ok").disabled = waiting || !connected;
}

export function field(text, properties) {
  const input = element("input", { required: true, autocomplete: "off", ...properties });
  return { input, label: element("label", {}, text, input) };
}

export const note = (text) => element("p", { className: "dim small" }, text);

/** Ask before acting; or, without an action, just tell. If it fails, the dialog stays and says why.
 *
 * The action gets a `signal` that fires if the dialog is closed meanwhile, a function that shows
 * an upload's `progress`, and whether the user has said that it is the `samePerson`.
 */
export function ask(title, parts, verb, action) {
  const [ok, bar, cancelled, from] = [$("dialog-ok"), $("dialog-progress"), new AbortController(), opener];
  const same = field("It is the same person", { type: "checkbox", required: false });
  const close = () => (dialog.close(), from && refocus(from));
  const progress = (share) => {
    bar.hidden = false;
    bar.firstChild.textContent = share < 1 ? `Sending: ${Math.round(100 * share)}%` : "Sent. The device is working on it…";
    share < 1 ? (bar.lastChild.value = share) : bar.lastChild.removeAttribute("value");
  };
  const wait = (now) => ((waiting = now), setConnected());
  wait(false);
  same.label.hidden = bar.hidden = true;
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...[...parts, same].map((part) => part.label ?? part));
  $("dialog-error").textContent = "";
  Object.assign(ok, { textContent: verb, className: /^(Delete|Erase|Reset)/.test(verb) ? "danger" : "primary" });
  $("dialog-cancel").hidden = !action;
  dialog.oncancel = $("dialog-cancel").onclick = cancel = () => {
    if (waiting) toast("That had been sent already. Check whether the device carried it out.");
    cancelled.abort();
    close();
  };
  dialog.firstElementChild.onsubmit = async (event) => {
    event.preventDefault();
    if (!action) return close();
    wait(true);
    const given = { signal: cancelled.signal, progress, samePerson: same.input.checked };
    const error = await action(given).then(() => null, (failure) => failure);
    if (cancelled.signal.aborted) return;
    wait(false);
    bar.hidden = true;
    if (!error) return close();
    $("dialog-error").textContent = error.message;
    same.label.hidden &&= error.status !== 409;
  };
  // Back closes it. Its entry in the history stays after any other closing, and is then skipped.
  if (!history.state?.dialog) history.pushState({ dialog: true }, "");
  inDialogEntry = true;
  dialog.showModal();
}

export const closeDialog = () => dialog.open && cancel();

let hash = location.hash;
addEventListener("popstate", () => {
  if (dialog.open) cancel();
  else if (inDialogEntry && hash === location.hash && !history.state?.dialog) history.back();
  [hash, inDialogEntry] = [location.hash, Boolean(history.state?.dialog)];
});

// A button that is pressed from the keyboard gets the focus back, even if it has been drawn again.
addEventListener("click", ({ detail, target }) => {
  if (!dialog.open) opener = !detail && target.dataset.id;
}, { capture: true });
