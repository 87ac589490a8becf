"""A web server of the current folder on loopback, which prints its port.

A file's neighbours change how it is served:

- NAME.status holds a status to answer with in its place, and after that any address to redirect to.
- NAME.slow holds a number of seconds. The file trickles for that long after it is first asked for.
- NAME.stall has the server fall silent halfway through the file.
"""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PIECE_BYTES = 2000
TRICKLE_PAUSE_SECONDS = 0.05

first_asked: dict[str, float] = {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        name = self.path.lstrip("/")
        if Path(f"{name}.status").exists():
            status, _, location = Path(f"{name}.status").read_text().partition(" ")
            self.send_head(int(status), {"Location": location, "Content-Length": 0})
        elif Path(name).is_file():
            with contextlib.suppress(OSError):
                self.send_file(name)
        else:
            self.send_error(404)

    def send_head(self, status: int, headers: dict[str, object]) -> None:
        self.send_response(status)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()

    def send_file(self, name: str) -> None:
        data = Path(name).read_bytes()
        first = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        span = f"bytes {first}-{len(data) - 1}/{len(data)}"
        self.send_head(206, {"Content-Range": span, "Content-Length": len(data) - first})

        slow = Path(f"{name}.slow")
        fast_from = first_asked.setdefault(name, time.monotonic()) + float(slow.read_text()) if slow.exists() else 0
        stalls = Path(f"{name}.stall").exists()
        for place in range(first, len(data), PIECE_BYTES):
            if stalls and place > len(data) / 2:
                threading.Event().wait()
            self.wfile.write(data[place : place + PIECE_BYTES])
            if time.monotonic() < fast_from:
                time.sleep(TRICKLE_PAUSE_SECONDS)


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
