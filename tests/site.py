"""Another party's web server, on loopback: a webhook receiver, a video host or a proxy."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from standardwebhooks import Webhook


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes
    status: int = 0

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)

    @property
    def event(self):
        return json.loads(self.body)


class Site:
    """`routes` maps a path to a status, headers and body, or to a function that gives them."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.routes, self.calls, self.closing = {}, [], Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                site.calls.append(call := Call(self.path, dict(self.headers), body))
                answer = site.routes.get(self.path.split("?")[0], (204, {}, b""))
                call.status, headers, content = answer(call) if callable(answer) else answer
                self.send_response(call.status)
                for name, value in ({"Content-Length": len(content)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer((host, 0), Handler)
        self.server.socket.listen(128)
        self.server.handle_error = lambda *arguments: None
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"

    def __enter__(self):
        Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def hang(self, call):
        self.closing.wait(60)
        return 500, {}, b""

    def to(self, path):
        return [call for call in self.calls if call.path.split("?")[0] == path]
