"""A loopback HTTP server for fakes to subclass: override `answer`, and use it inside `with`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Call:
    method: str
    target: str  # The path and query, as sent.
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: bytes | dict | list | Iterable[bytes] = b""  # A dict or list goes as JSON.
    headers: dict = field(default_factory=dict)


class Server:
    """As it stands, it gives the replies in `script` in turn and then 200. None hangs up."""

    def __init__(self, *script):
        self.script, self.calls = list(script), []

    def answer(self, call):
        return self.script.pop(0) if self.script else Reply()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, self.path, self.headers, sent)
        self.server.fake.calls.append(call)
        if (reply := self.server.fake.answer(call)) is None:
            return
        body, headers = reply.body, reply.headers
        if isinstance(body, dict | list):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
        if isinstance(body, bytes):
            body, headers = [body], {"Content-Length": len(body)} | headers
        with suppress(ConnectionError):  # The client may give up first.
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
