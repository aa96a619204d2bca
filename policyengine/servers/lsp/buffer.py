"""An open file, and the answers that it gives if it is of no kind that we know."""

import os

from lsprotocol import types as lsp

from policyengine.base.errors import Error
from policyengine.evaluator.results import Finding
from policyengine.reports.terminal import printable
from policyengine.reports.text import notes_of
from policyengine.servers.lsp.project import Project
from policyengine.servers.lsp.text import Text

SOURCE = "policyengine"


class Buffer:
    def __init__(
        self, uri: str, path: str, text: Text, project: Project, others: dict[str, "Buffer"]
    ) -> None:
        self.uri = uri
        self.path = path
        self.text = text
        self.project = project
        self._open = others
        """Every open file by its URI, this one too."""

    def diagnostics(self) -> list[lsp.Diagnostic]:
        return []

    def hover(self, position: lsp.Position) -> tuple[str, str, lsp.Range | None] | None:
        """Text to show as it is, text in Markdown, and what they are about."""
        return None

    def _is_own(self, file: str | None) -> bool:
        return file is not None and os.path.abspath(file) == self.path

    def _error(self, error: Error, at: lsp.Range | None = None) -> lsp.Diagnostic:
        """One in another file names its place, and is shown on the first line."""
        message, own = error.message, self._is_own(error.file)
        if not own:
            file = error.file and os.path.relpath(error.file)
            message = str(Error(message, file, error.line, error.column))
        if at is None:
            at = self.text.marked(*(error.line, error.column, error.width) if own else (None,))
        severity = lsp.DiagnosticSeverity.Error
        return lsp.Diagnostic(at, explained(message, error), severity, source=SOURCE)


def explained(message: str, at: Finding | Error) -> str:
    notes = (f"{label}: {line}" for label, line in notes_of(at))
    return "\n".join(map(printable, [message, *notes]))
