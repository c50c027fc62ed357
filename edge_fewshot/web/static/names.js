// Fields that complete a name from the names and codes of the classes.

import { api } from "./api.js";
import { button, element } from "./common.js";
import { field } from "./dialog.js";

/** The names go into `list`. A tap takes one, and Tab and the arrow keys go through them. */
export function complete(input, list) {
  let names = [], typed = "", latest = 0, fetching;
  const take = (text) => {
    input.value = text;
    input.focus();
    for (const choice of list.children) choice.ariaPressed = choice.textContent === text;
  };
  const show = (found) => {
    names = found;
    list.replaceChildren(...names.map((name) => Object.assign(button(name, () => take(name)), { tabIndex: -1 })));
  };
  input.oninput = () => {
    const request = ++latest;
    typed = input.value;
    fetching = api("GET", "names", { query: { text: typed } }).catch(() => []).then((found) => {
      if (request === latest) show(found);
    });
  };
  input.onkeydown = async (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, Tab: event.shiftKey ? 0 : 1 }[event.key];
    // Past the last name, Tab leaves the field as it does any other.
    if (!by || (event.key === "Tab" && (!names.length || input.value === names.at(-1)))) return;
    event.preventDefault();
    await fetching;
    const order = [...names, typed];
    take(order.at((order.indexOf(input.value) + by) % order.length));
  };
  return { clear: () => ((latest += 1), (typed = input.value = ""), show([])) };
}

/** For a dialog. `meant` gives the name of the class whose code was typed, or else the text. */
export function nameField(text) {
  const { input, label } = field(text, { maxLength: 120 });
  const list = element("div", { className: "row completions" });
  complete(input, list);
  const meant = () => api("GET", "names/meant", { query: { text: input.value } });
  return { label: element("div", { className: "stack" }, label, list), input, meant };
}
