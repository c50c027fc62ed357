// The live picture, with a box around each subject.

import { PATIENCE_MS, repeat, request } from "./api.js";
import { $, element, setText } from "./common.js";

const picture = $("picture");
const WHY_NONE = {
  starting: "The camera is starting.",
  lost: "The camera sends no picture. Check that it is plugged in, and that nothing else uses it.",
  none: "This device runs without a camera.",
  ended: "The recording has ended.",
  stalled: "The device is stuck. If that lasts, start it again.",
};
let stop, after;

async function showNext(wanted) {
  const sent = await request("GET", "picture", { query: after && { after }, timeout: PATIENCE_MS });
  const frame = await createImageBitmap(sent.response);
  after = sent.getResponseHeader("X-Time");
  if (wanted()) Object.assign(picture, { width: frame.width, height: frame.height }).getContext("2d").drawImage(frame, 0, 0);
  frame.close();
}

export function showStage({ state, camera, subjects, size }) {
  if (camera) stop ??= repeat(showNext, 0);
  else {
    stop?.();
    stop = null;
    picture.getContext("2d").clearRect(0, 0, picture.width, picture.height);
  }
  $("no-picture").hidden = camera;
  setText($("no-picture"), WHY_NONE[state] ?? "No picture");
  showBoxes(subjects.filter(({ box }) => box), size);
}

function showBoxes(subjects, size) {
  const [boxes, { offsetLeft, clientWidth, clientHeight }] = [$("boxes"), picture];
  boxes.style.cssText = `left:${offsetLeft}px;top:0;width:${clientWidth}px;height:${clientHeight}px`;
  while (boxes.children.length > subjects.length) boxes.lastChild.remove();
  subjects.forEach((subject, index) => {
    const box = boxes.children[index] ?? boxes.appendChild(element("div", {}, element("span")));
    const shares = subject.box.map((value, i) => value / size[i % 2]);
    const [left, top, width, height] = shares.map((share) => `${100 * share}%`);
    Object.assign(box.style, { left, top, width, height });
    box.className = `box${subject.label ? " named" : ""}${subject.marked ? " marked" : ""}`;
    const [caption, room] = [box.firstChild, clientWidth - 6];
    setText(caption, subject.caption);
    caption.style.maxWidth = `${room}px`;
    caption.style.left = `${Math.min(0, room - shares[0] * clientWidth - caption.offsetWidth)}px`;
  });
}
