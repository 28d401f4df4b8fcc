"""The service's pages and figures, read-only, on loopback."""

import ipaddress
import socket
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qs, urlsplit

from feint.errors import FeintError
from feint.files.service_file import Endpoint

HTML, JSON, LINES = "text/html; charset=utf-8", "application/json", "application/x-ndjson"
TEXT, METRICS = "text/plain; charset=utf-8", "text/plain; version=0.0.4; charset=utf-8"

Reply = tuple[HTTPStatus, str, str | bytes]  # With its content type.
Answer = Callable[[str, dict[str, list[str]]], Reply]  # From a path and a query.


class Server(ThreadingHTTPServer):
    def __init__(self, endpoint: Endpoint, answer: Answer) -> None:
        self.address_family = socket.AF_INET6 if ":" in endpoint.parts[0] else socket.AF_INET
        self.answer = answer
        try:
            super().__init__(endpoint.parts, _Handler)
        except OSError as error:
            raise FeintError(f"cannot serve on {endpoint}: {error.strerror}") from error

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # The HTTP server's own would look its name up in DNS.

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        status, kind, body = self._reply()
        data = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(data)

    def _reply(self) -> Reply:
        if not _names_loopback(self.headers.get("Host", "localhost")):
            return HTTPStatus.FORBIDDEN, TEXT, "Ask for localhost or a loopback address.\n"
        parts = urlsplit(self.path)
        try:
            return self.server.answer(parts.path, parse_qs(parts.query))
        except FeintError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, TEXT, f"{error}\n"

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""


def _names_loopback(host: str) -> bool:
    """A web page whose own name was pointed at loopback must not be able to read these."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
