"""A service on loopback that answers at once. It has a process of its own, so its work is not counted."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def running_provider() -> Iterator[str]:
    """Its URL. `/download/N` gives N megabytes, and any other path 2 kB. `/commit` takes 1 ms longer."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        _, is_download, megabytes = self.path.partition("/download/")
        piece, pieces = (bytes(1_000_000), int(megabytes)) if is_download else (bytes(2_000), 1)
        if self.path == "/commit":
            time.sleep(0.001)
        self.send_response(200)
        self.send_header("Content-Length", str(len(piece) * pieces))
        self.end_headers()
        for _ in range(pieces):
            self.wfile.write(piece)

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_: object, **__: object) -> None:
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
