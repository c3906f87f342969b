"""Export the table, the feedback and the gradebook in a background thread, soon after each manual mark."""

import threading
from typing import Any

from vemlib.grading.manual.session import MarkingSession
from vemlib.grading.reports import ReportWriter

EXPORT_INTERVAL_SECONDS = 1.0  # so that several marks in quick succession cause one export
ANONYMOUS_FAILURE_MESSAGE = "The marks are saved, but the export failed. The terminal says why."


class BackgroundExporter(threading.Thread):
    """Exports the session's class after each request, and retries an export that failed."""

    def __init__(self, session: MarkingSession) -> None:
        super().__init__(daemon=True)
        self.session = session
        self.writer = ReportWriter(session.store)
        self.class_file_version = session.class_file_version
        self.export_requested = threading.Event()
        self.stop_requested = threading.Event()
        self.messages: list[str] = []  # of the last export, or empty if it failed
        self.backup_messages: list[
            str
        ] = []  # say where earlier files were moved, so later exports repeat them
        self.failure_message = ""
        self.is_exporting = False

    def run(self) -> None:
        """Export whenever it is requested, until `finish` is called."""
        while not self.stop_requested.wait(EXPORT_INTERVAL_SECONDS):
            # A failure may be temporary, as when the table is open in a spreadsheet.
            if self.export_requested.is_set() or self.failure_message:
                self.export()

    def export(self) -> None:
        """Export now. Any exception is printed and kept in `failure_message`, so that the page shows it."""
        self.is_exporting = True
        self.export_requested.clear()
        try:
            self._update_writer()
            self.backup_messages += self.writer.back_up_edited_exports()
            self.messages = self.backup_messages + self.writer.export()
            self.failure_message = ""
        except Exception as error:
            failure_message = f"The marks are saved, but the export failed: {error}"
            if failure_message != self.failure_message:
                print(failure_message, flush=True)
            self.messages = []
            self.failure_message = failure_message
        self.is_exporting = False

    def _update_writer(self) -> None:
        """Give the writer the current state of the class."""
        self.writer.store = self.session.take_snapshot()
        if self.class_file_version != self.session.class_file_version:
            # A new grading run has rewritten the exports. A new writer loads their checksums, and so does not
            # mistake them for edited files.
            self.writer = ReportWriter(self.writer.store)
            self.class_file_version = self.session.class_file_version

    def get_status(self, hide_names: bool) -> dict[str, Any]:
        """Return the state of the export as JSON data. With `hide_names`, omit text that may name students."""
        failure_message = self.failure_message
        if failure_message and hide_names:
            failure_message = ANONYMOUS_FAILURE_MESSAGE
        return {
            "is_pending": self.export_requested.is_set() or self.is_exporting,
            "has_exported": bool(self.messages),
            "messages": [] if hide_names else self.messages,
            "failure_message": failure_message,
        }

    def finish(self) -> None:
        """Stop the thread, and export one last time."""
        self.stop_requested.set()
        self.join()
        self.export()
