"""A small HTTP server on loopback, for stand-ins of services that cannot run here."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextlib.contextmanager
def serving(answer, tls=None):
    """`answer(request)` returns a status, a JSON value, and optionally headers. Yields the URL.

    `tls` is a `Certificates`, whose `ca` a client must then be given.
    """

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            request = SimpleNamespace(
                method=self.command, path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers, body=body
            )
            status, value, *headers = answer(request)
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            self.send_response(status)
            for name, content in ({"Content-Length": len(data)} | (headers[0] if headers else {})).items():
                self.send_header(name, content)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.server_context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
