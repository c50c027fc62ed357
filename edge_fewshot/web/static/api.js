// Asking the device.

// It tells this page's questions from another's, and outlasts a reload.
export const PAGE_ID = (sessionStorage.page ??= Math.random().toString(36).slice(2));
/** For what the device answers at once. After this long, it counts as gone. */
export const PATIENCE_MS = 3000;

const SIGNED_OUT = "The device has a new link. Open that link, or scan its QR code, to go on.";
const SILENT = "The device does not answer. Check that it is running.";

/** Resolves to the finished request. An error has the answer's `status`, or 0 if there was none. */
export function request(method, path, { query, body, signal, progress, timeout = 0 } = {}) {
  const json = body && !(body instanceof FormData || body instanceof Blob);
  // Not fetch, which cannot tell how far an upload has got.
  const sent = Object.assign(new XMLHttpRequest(), { timeout, responseType: "blob" });
  sent.open(method, `api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`);
  sent.setRequestHeader("X-Page", PAGE_ID);
  if (json) sent.setRequestHeader("Content-Type", "application/json");
  if (progress) sent.upload.onprogress = ({ loaded, total }) => progress(loaded / total);
  signal?.addEventListener("abort", () => sent.abort());
  return new Promise((resolve, reject) => {
    sent.onloadend = async () => {
      const { status } = sent;
      if (status >= 200 && status < 300) return resolve(sent);
      const { detail = `The device could not do that (error ${status}).` } = await parsed(sent).catch(() => null) ?? {};
      reject(Object.assign(new Error(!status ? SILENT : status === 401 ? SIGNED_OUT : detail), { status }));
    };
    sent.send(json ? JSON.stringify(body) : body);
  });
}

const parsed = async ({ response }) => (response?.size ? JSON.parse(await response.text()) : null);

export const api = (...given) => request(...given).then(parsed);

/** Makes a GET whose answer never settles once a later one has been asked for. */
export function latestOnly() {
  let latest;
  return (path, query) => new Promise((resolve, reject) => {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const unlessOvertaken = (settle) => (value) => signal.aborted || settle(value);
    api("GET", path, { query, signal }).then(unlessOvertaken(resolve), unlessOvertaken(reject));
  });
}

/** A plain link would fail without a word. */
export async function download(path, name, query) {
  const { response } = await request("GET", path, { query }).catch(({ message }) => {
    throw new Error(`${name} was not saved. ${message}`);
  });
  const href = URL.createObjectURL(response);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Calls `step` again and again, with a pause between, until the function that it returns is called. */
export function repeat(step, pauseMs) {
  let going = true;
  (async () => {
    while (going) {
      const failed = await step(() => going).then(() => false, () => true);
      await new Promise((resolve) => setTimeout(resolve, failed ? 1000 : pauseMs));
    }
  })();
  return () => (going = false);
}
