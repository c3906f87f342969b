"""Serve the marking page on the loopback interface, at a URL that contains a secret token."""

import json
import secrets
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from vemlib.grading.manual import page_data
from vemlib.grading.manual.background_export import BackgroundExporter
from vemlib.grading.manual.session import MarkingSession, StaleAnswerError

DEFAULT_PORT = 8877  # fixed, because a browser stores the unsaved drafts separately for each port
MAX_REQUEST_BYTES = 100_000
ASSET_PATHS = {path.name: path for path in (Path(__file__).parent / "assets").iterdir()}
ASSET_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# A student's file opens in the browser only as one of these types, which cannot run a script in the page's origin.
# Any other file is downloaded.
INLINE_CONTENT_TYPES = {
    ".pdf": "application/pdf",
    ".jpg": "image/jpeg",
    **{f".{subtype}": f"image/{subtype}" for subtype in ("png", "jpeg", "gif", "webp")},
    **dict.fromkeys((".txt", ".md", ".py", ".csv", ".tex"), "text/plain; charset=utf-8"),
}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class MarkingServer(ThreadingHTTPServer):
    """The HTTP server of one `MarkingSession`. Port 0 selects a free port."""

    def __init__(self, session: MarkingSession, port: int) -> None:
        # On Windows, SO_REUSEADDR lets a second server bind a port that is in use.
        self.allow_reuse_address = sys.platform != "win32"
        super().__init__(("127.0.0.1", port), RequestHandler)
        self.session = session
        self.exporter = BackgroundExporter(session)
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.token}/"


class RequestHandler(BaseHTTPRequestHandler):
    """Handles a request for /TOKEN/ROUTE."""

    server: MarkingServer

    def dispatch_request(self) -> None:
        """Authorise the request and respond to it. An error is sent as JSON."""
        url = urlsplit(self.path)
        token, _, route = url.path.removeprefix("/").partition("/")
        if not self.is_authorized(token):
            self.send_json_error(HTTPStatus.FORBIDDEN, "open the address that `vemlib mark` printed")
            return
        try:
            if self.command == "POST" and route == "mark":
                self.save_mark()
            else:
                self.send_resource(route or "page.html", dict(parse_qsl(url.query)))
        except StaleAnswerError as error:
            self.send_json_error(HTTPStatus.CONFLICT, str(error))
        except ValueError as error:
            self.send_json_error(HTTPStatus.BAD_REQUEST, str(error))
        except ConnectionError:
            pass  # the browser has closed the connection
        except OSError as error:
            self.send_json_error(HTTPStatus.INTERNAL_SERVER_ERROR, error.strerror)

    do_GET = do_POST = dispatch_request

    def is_authorized(self, token: str) -> bool:
        """Return whether the request has a loopback Host header, no foreign Origin, and the server's token."""
        host = self.headers.get("Host", "")
        own_origin = f"http://{host}"
        return (
            host.split(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin", own_origin) == own_origin
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )

    def save_mark(self) -> None:
        """Save the mark in the request's form data, and request an export."""
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= MAX_REQUEST_BYTES:
            raise ValueError(
                f"the comment is too long: the request has {length} bytes, and the limit is {MAX_REQUEST_BYTES}"
            )
        form = dict(parse_qsl(self.rfile.read(length).decode()))
        session = self.server.session
        with session.lock:
            session.reload_if_changed()
            session.save_mark(
                question_name=form.get("question", ""),
                handle=form.get("student", ""),
                answer_version=form.get("version", ""),
                points_text=form.get("points", ""),
                comment=form.get("comment", ""),
            )
        self.server.exporter.export_requested.set()
        self.send_json({})

    def send_resource(self, route: str, query: dict[str, str]) -> None:
        """Send a static asset, the export status, the data of a view or the overview, or a student's file."""
        hide_names = query.get("hide_names") == "true"
        if route in ASSET_PATHS:
            path = ASSET_PATHS[route]
            self.send_body(path.read_bytes(), f"{ASSET_CONTENT_TYPES[path.suffix]}; charset=utf-8")
            return
        if route == "status":
            self.send_json(self.server.exporter.get_status(hide_names))
            return
        question_name, handle = query.get("question", ""), query.get("student", "")
        session = self.server.session
        files = {}
        with session.lock:
            session.reload_if_changed()
            if route == "view":
                self.send_json(page_data.build_view(session, question_name, handle, hide_names))
                return
            if route == "overview":
                self.send_json(page_data.build_overview(session))
                return
            if route == "file":
                _, student = session.find_answer(question_name, handle)
                files = session.list_files(student, hide_names)
        file_name = query.get("name", "")
        if file_name in files:
            self.send_student_file(file_name, files[file_name])
        else:
            self.send_json_error(HTTPStatus.NOT_FOUND, "there is no such page or file")

    def send_student_file(self, file_name: str, path: Path) -> None:
        """Send the file at `path` as `file_name`: inline if its type is safe, and otherwise as a download."""
        inline_type = INLINE_CONTENT_TYPES.get(Path(file_name).suffix.lower())
        mode = "inline" if inline_type else "attachment"
        disposition = f"{mode}; filename*=UTF-8''{quote(Path(file_name).name)}"
        self.send_body(path.read_bytes(), inline_type or "application/octet-stream", disposition=disposition)

    def send_json_error(self, status: HTTPStatus, message: str | None) -> None:
        self.send_json({"error": message}, status)

    def send_json(self, content: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_body(json.dumps(content).encode(), "application/json", status)

    def send_body(
        self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK, disposition: str = "inline"
    ) -> None:
        """Send a complete response, with the security headers."""
        self.send_response(status)
        content_headers = {
            "Content-Type": content_type,
            "Content-Length": str(len(body)),
            "Content-Disposition": disposition,
        }
        for name, value in (SECURITY_HEADERS | content_headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Log nothing, because each line would contain the token."""


def create_server(session: MarkingSession, port: int | None) -> MarkingServer:
    """Bind a server to `port`. If `port` is None, use `DEFAULT_PORT`, or a free port if that is in use."""
    try:
        return MarkingServer(session, DEFAULT_PORT if port is None else port)
    except (OSError, OverflowError) as error:
        if port is not None:
            raise ValueError(f"port {port} cannot be used: {error}") from None
        return MarkingServer(session, 0)


def serve_marking_page(table_path: Path, port: int | None, open_browser: bool) -> int:
    """Serve until Ctrl-C or SIGTERM, and then export once more. Return 1 if that export fails, else 0."""
    server = create_server(MarkingSession(table_path), port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server.exporter.start()
    with server, suppress(KeyboardInterrupt):
        print(f"Mark at {server.url}\nEach mark is saved as you give it. Stop with Ctrl-C.", flush=True)
        if open_browser:  # with some browsers, `webbrowser.open` blocks until the browser exits
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
    server.exporter.finish()
    for message in server.exporter.messages:
        print(message)
    return 1 if server.exporter.failure_message else 0
