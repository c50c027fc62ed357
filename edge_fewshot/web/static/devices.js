// The devices that this one syncs with.

import { $, element, redraw, setText, span, when } from "./common.js";

export function showDevices(sync) {
  $("sync").hidden = !sync;
  if (!sync) return;
  const own = ["This device", ...(!sync.working ? ["not syncing", "bad"] : sync.behind ? ["catching up", "warn"] : ["up to date", "good"]), ""];
  const others = sync.devices.map(({ name, heard, present, behind, clock_off_s }) => {
    const clock = clock_off_s ? `; its clock is ${roughly(Math.abs(clock_off_s))} ${clock_off_s > 0 ? "ahead" : "slow"}` : "";
    const tone = behind ? "warn" : present ? "good" : "dim";
    return [name, behind ? "behind" : "up to date", tone, `${present ? "Heard just now" : `Last heard ${when(heard)}`}${clock}`];
  });
  redraw($("devices"), [own, ...others], ([name, state, tone, more]) => element("li", {},
    element("div", { className: "line" }, element("span", {}, name), element("span", { className: tone }, state)),
    more && element("p", { className: "dim small" }, more)));
  setText($("sync-problem"), sync.problem);
}

function roughly(seconds) {
  const unit = [86_400, 3600].find((each) => seconds >= 2 * each) ?? 60;
  return span(unit * Math.round(seconds / unit));
}
