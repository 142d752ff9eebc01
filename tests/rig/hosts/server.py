"""The scripted model's server, on loopback."""

import contextlib
import json
import threading
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from interface import MODEL_PORT, Wire
from script import Json, Script, choose_reply


def serve(wire: Wire, scripts: Sequence[Script]) -> list[Json]:
    """Serves from a background thread. The list that it returns gains each request for a reply."""
    requests: list[Json] = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, format: str, *args: object) -> None:
            pass

        def handle(self) -> None:
            with contextlib.suppress(ConnectionError):  # the client may cancel a request
                super().handle()

        def do_GET(self) -> None:
            self.send_error(HTTPStatus.NOT_FOUND)

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            messages = wire.messages(self.path.partition("?")[0], request)
            if messages is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            requests.append(request)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in wire.events(request, choose_reply(scripts, messages)):
                self.wfile.write(f"{event}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return requests
