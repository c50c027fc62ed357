"""A real broker on this computer, and a way to it that counts its traffic and can be cut."""

import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mosquitto:
    """With its usual limits, and nothing kept over a restart. `config` has more settings."""

    def __init__(self, config=None):
        self.port, self._config = free_port(), config
        self.address = f"mqtt://127.0.0.1:{self.port}"
        if config:
            listener = f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            config.write_text(config.read_text() + listener)
        self.start()

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        options = ["-c", self._config] if self._config else ["-p", str(self.port)]
        self.process = subprocess.Popen([program, *options], stderr=subprocess.DEVNULL)
        for _ in range(500):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise SystemExit("Mosquitto does not start.")

    def close(self):
        self.process.kill()
        self.process.wait()


class Wire:
    def __init__(self, port):
        self._port, self._sockets = port, set()
        self.cut, self.carried = False, 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def set_cut(self, cut):
        self.cut = cut
        for each in [*self._sockets] if cut else ():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            near = self._listener.accept()[0]
            try:
                if self.cut:
                    raise OSError
                far = socket.create_connection(("127.0.0.1", self._port))
            except OSError:
                near.close()
                continue
            self._sockets |= {near, far}
            for ends in ((near, far), (far, near)):
                ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.carried += len(data)
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        self._sockets.discard(source)
