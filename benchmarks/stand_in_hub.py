"""A stand-in for the model hub, on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.asked.append((self.path, start))
        body = hub.files.get(self.path[1:].partition("/resolve/")[0], b"")[start:]
        if any(f"/resolve/{revision}/" in self.path for revision in hub.lacks):
            body = b""
        self.send_response(404 if not body else 206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body[: hub.cut])

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_hub(files):
    """Serves `files` by repository at `address`, and cuts each answer after `cut` bytes if set.

    It has every revision but those in `lacks`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.files, hub.asked, hub.cut, hub.lacks = files, [], None, []
        hub.address = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
