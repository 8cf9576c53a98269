"""An npm registry and a Python index on loopback. Neither asks any other for a package."""

from __future__ import annotations

import email.parser
import email.policy
import hashlib
import json
import socket
import subprocess
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pypi_rules

# Verdaccio serves a socket that is listening already, so there is no start to wait for. It ends with its stdin.
VERDACCIO = """
    const [config, fd] = process.argv.slice(1);
    require("verdaccio").runServer(config).then((server) => server.listen({ fd: Number(fd) }));
    process.stdin.on("end", () => process.exit()).resume();
"""


@contextmanager
def npm_registry(folder: Path) -> Iterator[tuple[str, str]]:
    """Run Verdaccio, and give its URL and the token of an account."""
    config = folder / "verdaccio.yaml"
    settings = {
        "storage": str(folder / "storage"),
        "auth": {"htpasswd": {"file": str(folder / "accounts")}},
        "packages": {"**": {"access": "$all", "publish": "$authenticated"}},
        "max_body_size": "100mb",
        "web": {"enable": False},
        "log": {"type": "stdout", "level": "error"},
    }
    config.write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        command = ["node", "-e", VERDACCIO, str(config), str(listener.fileno())]
        server = subprocess.Popen(
            command, cwd=Path(__file__).parent, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
        )
    with server:
        account = json.dumps({"name": "owner", "password": "rehearsal"}).encode()
        sign_up = urllib.request.Request(
            f"{url}-/user/org.couchdb.user:owner", account, {"Content-Type": "application/json"}, method="PUT"
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sign_up) as response:
            token = json.load(response)["token"]
        yield url, token


@contextmanager
def python_index() -> Iterator[str]:
    """Serve an index that takes twine's uploads under PyPI's rules, and give its URL."""
    wheels: dict[str, bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            body = self.rfile.read(int(self.headers["Content-Length"]))
            form = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + body)
            (upload,) = (part for part in form.iter_parts() if part.get_filename())
            name, data = str(upload.get_filename()), upload.get_content()
            try:
                pypi_rules.check_wheel(name, data)
            except pypi_rules.RefusedError as refusal:
                self.send_error(HTTPStatus.BAD_REQUEST, str(refusal))
                return
            wheels[name] = data
            self.reply("text/plain", b"OK")

        def do_GET(self) -> None:
            if self.path == "/diewith/":
                links = (f'<a href="/{n}#sha256={hashlib.sha256(d).hexdigest()}">{n}</a>' for n, d in wheels.items())
                self.reply("text/html", f"<!DOCTYPE html><html><body>{''.join(links)}</body></html>".encode())
            elif self.path[1:] in wheels:
                self.reply("application/octet-stream", wheels[self.path[1:]])
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def do_HEAD(self) -> None:
            self.do_GET()

        def reply(self, content_type: str, body: bytes) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
