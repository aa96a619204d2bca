"""Keeps compiled code between runs, in the user's cache directory.

The cache only ever saves time: an entry that is missing, damaged or cannot be written is
built again.
"""

import contextlib
import itertools
import marshal
import os
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from policyengine.base import bundled
from policyengine.base.files import write_atomically

T = TypeVar("T")

MOST_ENTRIES, MOST_BYTES = 2000, 64 << 20
_CHECKSUM_BYTES = 4
_ENTRY_NAME = r"[a-z]+-[0-9a-f]{8}"
_STORES_PER_PRUNING = 100
# Nothing that builds an entry can import from these layers, and a rule file's text is in its key.
_UNRELATED = {
    (bundled.PACKAGE, name) for name in ("cli", "servers", "reports", "engine", "commands", "rules")
}
_stores = itertools.count()


def cached(topic: str, content: bytes, build: Callable[[], T]) -> T:
    """What `build` returns, which must depend on `content` alone and suit `marshal`."""
    directory = _directory()
    if directory is None:
        return build()
    key = _installation() + content
    path = os.path.join(directory, f"{topic}-{zlib.crc32(key):08x}")
    with contextlib.suppress(OSError, ValueError, EOFError):
        with open(path, "rb") as file:
            checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
            # An entry holds code, so one that another user wrote is not trusted.
            ours = not hasattr(os, "getuid") or os.fstat(file.fileno()).st_uid == os.getuid()
        if ours and checksum == _checksum(payload):
            value: T
            stored_key, value = marshal.loads(payload)
            if stored_key == key:
                return value
    value = build()
    _store(path, marshal.dumps((key, value)))  # type: ignore[arg-type]
    return value


def _store(path: str, payload: bytes) -> None:
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        write_atomically(path, _checksum(payload) + payload)
        if next(_stores) % _STORES_PER_PRUNING == 0:
            _prune(os.path.dirname(path))


def _prune(directory: str) -> None:
    """Removes the entries that were used longest ago. The directory may hold other files too."""
    entries = [
        (max((status := entry.stat()).st_atime_ns, status.st_mtime_ns), status.st_size, entry.path)
        for entry in os.scandir(directory)
        if re.fullmatch(_ENTRY_NAME, entry.name)
    ]
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        total += size
        if count > MOST_ENTRIES or total > MOST_BYTES:
            os.unlink(path)


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _directory() -> str | None:
    """A relative home, as a user without one gets, would lie in the repository being checked."""
    homes = os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")
    home = next(filter(os.path.isabs, homes), None)
    return os.environ.get("POLICYENGINE_CACHE_DIR") or (home and os.path.join(home, "policyengine"))


@cache
def _installation() -> bytes:
    """Changes whenever the interpreter does, or a file that an entry may be built from."""
    stamps, folders = [], [bundled.PACKAGE]
    for folder in folders:
        for entry in os.scandir(folder):
            if not entry.is_dir():
                stamps.append((entry.name, (status := entry.stat()).st_mtime_ns, status.st_size))
            elif entry.name != "__pycache__" and (folder, entry.name) not in _UNRELATED:
                folders.append(entry.path)
    whole = marshal.dumps((sys.version, sorted(stamps)), 2)
    # Every entry holds this. hashlib would take longer to import than all of them to read.
    return b"%08x%08x" % (zlib.crc32(whole), zlib.adler32(whole))
