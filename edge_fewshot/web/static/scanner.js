// Telling a barcode scanner from a person: both type, and a code's digits are also keys.

// A scanner's characters follow each other faster than this.
const GAP_MS = 80;
// A person may hit a few keys at once.
const SHORTEST_CODE = 4;

/** Each key waits for a moment, in case it starts a code. Both methods say whether they took it. */
export function keystrokes(press, scan) {
  let typed = "", timer;
  const settle = (shortest) => {
    const text = typed;
    typed = "";
    clearTimeout(timer);
    text.length >= shortest ? scan(text) : [...text].forEach(press);
    return Boolean(text);
  };
  return {
    enter: () => settle(2),
    add(character, atOnce) {
      const first = !typed;
      typed += character;
      clearTimeout(timer);
      if (first && atOnce) settle(2);
      else timer = setTimeout(settle, GAP_MS, SHORTEST_CODE);
      return true;
    },
  };
}
