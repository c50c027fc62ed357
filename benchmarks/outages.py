"""Events for a webhook that keeps going down, from a program that keeps being killed.

Every event that the program had taken must arrive, in order. A repeat must have the same key.
"""

import argparse
import json
import logging
import multiprocessing
import random
import tempfile
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from edge_fewshot.outputs.webhook import Webhook
from edge_fewshot.tracking.events import Event


def _program(address, store, taken, count):
    logging.disable(logging.WARNING)
    webhook = Webhook(address, lambda event: event, store)
    for number in range(taken.value, count):
        webhook.outbox.put(Event("arrived", 0, track=number, at=datetime(2030, 1, 1, tzinfo=UTC)))
        taken.value = number + 1
        time.sleep(0.002)
    threading.Event().wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000)
    count, rng, got, down = parser.parse_args().events, random.Random(0), [], threading.Event()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if body and not down.is_set():
                got.append((self.headers["Idempotency-Key"], json.loads(body)["track"]))
                self.send_response(204)
                self.end_headers()

        def log_message(self, *_):
            pass

    spawn, kills, outages = multiprocessing.get_context("spawn"), 0, 0
    taken = spawn.Value("i", 0, lock=False)
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server,
    ):
        server.handle_error = lambda *_: None  # a killed sender
        threading.Thread(target=server.serve_forever, daemon=True).start()
        arguments = f"http://127.0.0.1:{server.server_port}", Path(folder, "store.db"), taken, count
        while not got or got[-1][1] < count - 1:
            assert kills < 20 + count / 20, "the last events never arrive"
            (program := spawn.Process(target=_program, args=arguments, daemon=True)).start()
            for _ in range(3):
                time.sleep(rng.uniform(0.2, 1))
                falls = not down.is_set() and rng.random() < 0.5
                down.set() if falls else down.clear()
                outages += falls
            program.kill()
            program.join()
            kills += 1
        server.shutdown()
    assert [number for _, number in dict.fromkeys(got)] == [*range(count)], "lost, or out of order"
    print(
        f"{count:,} events came in order through {outages} outages and {kills} kills, "
        f"{len(got) - count} twice."
    )


if __name__ == "__main__":
    main()
