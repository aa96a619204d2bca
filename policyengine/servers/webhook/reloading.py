"""Rules and certificates that follow their files, and keep the last good version."""

import os
import ssl
import time
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from policyengine.base.errors import Error
from policyengine.commands.admit import Admission
from policyengine.servers.watched_files import Stamps, stamps
from policyengine.servers.webhook import log

T = TypeVar("T")
INTERVAL = 0.25
"""Seconds between looks at the files."""
_RETRY_SECONDS = 10


class Reloaded(Generic[T]):
    """`load` raises Error if the files cannot be used. `paths` says what a value was made from."""

    def __init__(self, load: Callable[[], T], paths: Callable[[T], Iterable[str]]) -> None:
        self._load, self._paths = load, paths
        started = time.time_ns()
        self.value = load()
        self.failure: str | None = None
        """Why the files as they are now are not in use."""
        self._seen = self._tried = self._stamp()
        change_times = (ctime for *_, ctime in filter(None, self._seen.values()))
        if any(ctime >= started for ctime in change_times):
            self._tried = {}  # It may have been read before that change.
        self._retry_at = float("inf")

    def refresh(self) -> bool:
        """Whether there is a new value or a new failure."""
        before, self._seen = self._seen, self._stamp()
        # A file that is still being written may be valid, and lack half of its rules.
        if self._seen != before or (before == self._tried and time.monotonic() < self._retry_at):
            return False
        try:
            value = self._load()
        except Exception as error:
            # The fault may lie in a file that the last good value knew nothing of.
            self._tried, self._retry_at = before, time.monotonic() + _RETRY_SECONDS
            known, self.failure = self.failure, log.reason(error)
            return self.failure != known
        if self._stamp() != before:
            return False
        self.value, self.failure, self._retry_at = value, None, float("inf")
        self._seen = self._tried = {
            path: before.get(path, now) for path, now in self._stamp().items()
        }
        return True

    def _stamp(self) -> Stamps:
        return stamps(self._paths(self.value))


def rules(load: Callable[[], Admission]) -> Reloaded[Admission]:
    def paths(admission: Admission) -> list[str]:
        config = admission.config
        own = config.source and config.source.file
        named = (own, *config.extended, *config.rules, *config.nodes, *config.context)
        return [*admission.files, *(each for each in named if isinstance(each, str))]

    return Reloaded(load, paths)


def certificate(file: str, key: str) -> Reloaded[ssl.SSLContext]:
    def load() -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(file, key, password="")
        except ssl.SSLError:
            hint = "both must be PEM, and the key must have no passphrase"
            raise Error(f"is not a certificate for the key {key}", file, help=hint) from None
        except OSError as error:
            at_fault = key if os.access(file, os.R_OK) and os.path.isfile(file) else file
            raise Error(f"cannot be read: {error.strerror}", at_fault) from None
        return context

    return Reloaded(load, lambda _: (file, key))
