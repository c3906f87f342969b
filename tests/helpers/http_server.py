"""Serve the built site on loopback, under a path of its own, for the tests and the benchmark."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from vemlib.course.authoring.site.paths import SITE_DIRECTORY

PREFIX = "/some/course/"
READY_SELECTOR = '.vem-player[aria-busy="false"]'


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(
            path.removeprefix(PREFIX[:-1]) if path.startswith(PREFIX) else "/outside"
        )

    def log_message(self, *_):
        pass


@contextmanager
def serve_site():
    """Yield the URL of the site's root. The server uses no compression, like the simplest host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=SITE_DIRECTORY)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}"
        finally:
            server.shutdown()
