"""Real servers on loopback, which note what reaches them."""

import gzip
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import zstandard


class Serving:
    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Provider(Serving, ThreadingHTTPServer):
    """Numbers its answers, so no two are alike. The last part of a path picks the form of the answer."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Http)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.untraced = 0
        self.go_on = threading.Event()

    def handle_error(self, *_):
        pass


class _Http(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self.rfile.read(int(self.headers.get("content-length") or 0))
        self.server.requests.append(f"{self.command} {self.path}")
        self.server.untraced += "traceparent" not in self.headers and "sentry-trace" not in self.headers
        body, form = json.dumps({"n": len(self.server.requests)}).encode(), self.path.rpartition("/")[2]
        if form == "lost":
            self.close_connection = True
            return
        self.send_response(int(form) if form in ("404", "500") else 200)
        if form == "gzip":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        if form == "zstd" and "zstd" in self.headers.get("accept-encoding", ""):
            body = zstandard.compress(body)
            self.send_header("Content-Encoding", "zstd")
        if form in ("chunked", "held"):
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.chunk(body[:3])
            if form == "held":
                self.server.go_on.wait(20)
            self.chunk(body[3:])
            self.chunk(b"")
            return
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer  # noqa: N815

    def chunk(self, content):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))

    def log_message(self, *_):
        pass


class MailServer(Serving, socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.messages = 0


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() != b".\r\n":
                    pass
                self.server.messages += 1
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
