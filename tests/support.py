"""What several test files use: the command, drawn photos, videos, and waiting."""

import json
import os
import queue
import re
import shutil
import socket
import sqlite3
import struct
import subprocess
import sys
import threading
import time
import zlib
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pexpect
import pytest
import requests

from edge_fewshot.camera import Camera, demo
from edge_fewshot.enrolment.commands import DeleteSnap
from edge_fewshot.gallery.records import NewSnap, StoredPicture
from edge_fewshot.images import Picture
from edge_fewshot.live.loop import Live
from edge_fewshot.store.editing import editing

PRODUCTS = list(demo.PRODUCTS)
MUG, MILK, TEA, JUICE = PRODUCTS
TWIN = "twin"
COMMAND = [sys.executable, "-m", "edge_fewshot"]


def product_frame(label, shown_s):
    return demo.demo_frame(
        PRODUCTS.index(label) * (demo.EMPTY_S + demo.SHOWN_S) + demo.EMPTY_S + shown_s
    )


def product_photo(label, number):
    return product_frame(label, 0.5 + 0.83 * number)[70:450, 140:520]


def showing(label, seconds, empty_s=1.0):
    """Frames of the empty counter, and then of one product that never leaves."""
    yield from (demo.demo_frame(0) for _ in range(round(15 * empty_s)))
    for step in range(round(15 * seconds)):
        yield product_frame(label, 2.8 + 2.3 * np.sin(step / 30))


def write_video(path, frames, fps=15):
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(
            str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, frame.shape[1::-1]
        )
        writer.write(frame)
    writer.release()
    return path


def play(recognizer, clip, script):
    """Run a clip, doing each thing at its time. Returns the events and the messages."""
    live, events, messages = Live(recognizer, Camera(clip)), [], []
    script = script(live) if callable(script) else script

    def step(frame):
        messages.append(live.status.message)
        for due in [due for due in script if due <= frame.time_s]:
            action = script.pop(due)
            if callable(action):
                action()
            elif live.status.prompt:
                live.answer(action)
            else:
                live.press(action)

    live.on_frame.append(step)
    live.on_event.append(lambda event: events.append((event.kind, event.label)))
    live.run()
    return events, " ".join(messages)


def made_up_snap(seed, width=16):
    """For tests of the store alone, which does not care where vectors come from."""
    rng = np.random.default_rng(seed)
    picture = StoredPicture.of(Picture(rng.integers(0, 256, (48, 48, 3), np.uint8)))
    return NewSnap(picture, rng.normal(size=(3, width)))


def add(store, label, snaps):
    """Without a model."""
    with editing(store, "enrol", "test") as edit:
        known = store.find(label)
        return edit.add(known.id if known else edit.new_class(label), snaps)


def delete_snaps(recognizer, snap_ids):
    for snap_id in snap_ids:
        recognizer.editor.run(DeleteSnap(snap_id), "test")


def released_store(path, version):
    """A store as that format's release wrote it."""
    dump = Path(__file__).parent / "stores" / f"format-{version}.sql"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    return path


def cli(*arguments, code=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def labels_in(store):
    return [known["label"] for known in lines(cli("list", "--json", "--store", store))]


def wait_for(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    """A program's path. Without it the test is skipped, except in CI, which installs them all."""
    found = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@contextmanager
def started(*command, **options):
    quiet = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    with subprocess.Popen([*map(str, command)], **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


class Running:
    """`edge-fewshot run --json` in the background."""

    def __init__(self, *arguments, command=("run", "--json"), **options):
        command = [*COMMAND, *command, *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes, **options)
        self.events, self.notes, self._unread = [], [], queue.Queue()
        self._readers = [threading.Thread(target=read) for read in (self._read, self._read_notes)]
        for reader in self._readers:
            reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            self._unread.put(self.events[-1])

    def _read_notes(self):
        for line in self.process.stderr:
            self.notes.append(line)

    def expect(self, **fields):
        """The next event that has these fields."""
        while True:
            try:
                event = self._unread.get(timeout=40)
            except queue.Empty:
                pytest.fail(f"no {fields} in {self.events}; {self.notes}")
            if fields.items() <= event.items():
                return event

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill() if failure else self.process.terminate()
        with self.process:
            self.process.wait(30)
            for reader in self._readers:
                reader.join()
        assert "Traceback" not in "".join(self.notes), "".join(self.notes)
        assert failure or self.process.returncode == 0, self.notes


def client_of(run):
    """Asks the API of a running console."""
    link = wait_for(lambda: re.search(r"(http://[^/]+)/\?token=([\w-]+)", "".join(run.notes)))

    def ask(method, path, **more):
        token = {"Authorization": f"Bearer {link[2]}"}
        return requests.request(method, f"{link[1]}/api/{path}", headers=token, **more)

    return ask


@contextmanager
def receiver(port=0):
    """A webhook's address, and the events that it gets."""
    got = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", port), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", got
        server.shutdown()


def certificate(folder):
    """A self-signed one for loopback, and its key."""
    paths = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


@contextmanager
def serving(recognizer, camera=None, *tls):
    """The loop and its console in this process, and a signed-in client."""
    from edge_fewshot.web import Console

    live = Live(recognizer, camera)
    with closing(Console(live, "0", *tls)) as console, requests.Session() as client:
        client.headers["Authorization"] = f"Bearer {console.token}"
        client.trust_env = False
        loop = threading.Thread(target=live.run)
        loop.start()
        try:
            yield console, client
        finally:
            live.stop()
            loop.join()
            if camera:
                camera.close()


def enormous_png():
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000)))


def overwritten(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 20_000] = bytes(20_000)
    path.write_bytes(data)


def at_a_terminal(*arguments):
    return pexpect.spawn(COMMAND[0], [*COMMAND[1:], *map(str, arguments)], 40, encoding="utf-8")


def endured(script, *arguments):
    path = Path(__file__).parents[1] / "benchmarks" / script
    done = subprocess.run([sys.executable, path, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
