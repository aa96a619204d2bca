"""The paths that a user gives, as pieces to read."""

from __future__ import annotations

import contextlib
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import IO, BinaryIO

from policyengine.base.errors import Error
from policyengine.base.files import decode, encoding, unreadable
from policyengine.manifests.inputs.kustomize import Overlays
from policyengine.manifests.inputs.piece import WHOLE_SIZE, Piece
from policyengine.manifests.inputs.walk import (
    Patterns,
    files_in,
    is_candidate,
    repository_of,
    walk,
)
from policyengine.manifests.manifest import Manifest

Source = str | os.PathLike[str] | Manifest | Piece
"""A file, a directory or `-`; an object; or text that is already in memory."""

STDIN = "<stdin>"
NAMED_TOGETHER = "<arguments>"
_USUAL_SIZE = 1000
"""What an object without text counts for when work is shared out, in bytes."""


class Inputs:
    """Finds the pieces at once, and the scope of each. They can be read until the context is left.

    With `whole_scopes`, the files that share a scope with those given are pieces too, not reported.
    `unsaved` has an editor's content for some files, by absolute path. One of them that is named
    is taken as a walk of its directory would take it.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        skip_non_manifests: bool = False,
        exclude: Sequence[str] = (),
        root: str = ".",
        whole_scopes: bool = False,
        unsaved: Mapping[str, bytes] | None = None,
    ) -> None:
        self._unsaved = unsaved or {}
        self.pieces: list[Piece] = []
        self.errors: list[Error] = []
        self._lenient = skip_non_manifests
        self._exclude = Patterns(exclude, root) if exclude else None
        self._seen: set[str] = set()
        self._walked: set[str] = set()
        self._spools = contextlib.ExitStack()
        self._overlays: dict[str, Overlays] = {}
        self._repository = cache(repository_of)
        self._named: dict[str, tuple[str, int]] = {}
        """By absolute path, until its scope is known: its name as given, and its size."""
        self._left_out: dict[str, tuple[str, str]] = {}
        given: list[Piece] = []
        paths = set()
        for source in sources:
            if isinstance(source, Manifest):
                given.append(Piece("", NAMED_TOGETHER, _USUAL_SIZE, b"", manifest=source))
            elif isinstance(source, Piece):
                given.append(source)
            else:
                paths.add(os.fspath(source))
        # Files come first, so that one which is named stays strict when its directory is too.
        for path in sorted(paths, key=lambda p: (os.path.isdir(p), p)):
            try:
                self._add(path)
            except OSError as error:
                self.errors.append(unreadable(STDIN if path == "-" else path, error))
        self._place_named(whole_scopes)
        for absolute, (path, reason) in self._left_out.items():
            if absolute not in map(os.path.abspath, paths):
                name = path.removeprefix("." + os.sep)
                self.pieces.append(Piece(name, name, 0, b"", True, skip=reason))
        self.pieces.sort(key=lambda piece: piece.file)
        self.pieces[:0] = given

    def __enter__(self) -> Inputs:
        return self

    def __exit__(self, *_: object) -> None:
        self._spools.close()

    def _add(self, path: str) -> None:
        if path == "-":
            if sys.stdin is None:
                raise OSError("it is closed")
            self._append(self._stream(STDIN, sys.stdin.buffer))
            return
        if self._unsaved and os.path.abspath(path) in self._unsaved:
            self._named.setdefault(os.path.abspath(path), (path, 0))
            return
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            left_out: list[tuple[str, str]] = []
            self.add_files(path, walk(path, self._exclude, left_out))
            self._left_out |= {os.path.abspath(each[0]): each for each in left_out}
        elif stat.S_ISREG(status.st_mode):
            self._named.setdefault(os.path.abspath(path), (path, status.st_size))
        else:
            with open(path, "rb") as stream:
                piece = self._stream(path, stream, endless=not stat.S_ISFIFO(status.st_mode))
            self._append(piece)

    def add_unreported(self, top: str, wanted: Callable[[str], object]) -> None:
        """Adds the files below `top`, not yet among the pieces, whose absolute paths are wanted."""
        found = walk(top, self._exclude)
        entries = (e for e in found if not isinstance(e, Error) and wanted(os.path.abspath(e.path)))
        self.add_files(top, entries, reported=False)

    def add_files(
        self, top: str, entries: Iterable[os.DirEntry[str] | Error], reported: bool = True
    ) -> None:
        overlays = self._overlays_for(top)
        places: dict[str, tuple[str, dict[str, str]]] = {}
        for entry in entries:
            if isinstance(entry, Error):
                self.errors += [entry] if reported else []
                continue
            path = entry.path.removeprefix("." + os.sep)
            directory = path.removesuffix(entry.name)
            if directory not in places:
                places[directory] = _scope_of(directory), overlays.patches_in(directory)
            scope, patches = places[directory]
            self._walked.add(scope)
            if scope + entry.name in self._seen or scope + entry.name in self._named:
                continue
            self._seen.add(scope + entry.name)
            try:
                status = entry.stat()
                skip = None if stat.S_ISREG(status.st_mode) else "not a regular file"
                size, patch_of = status.st_size, patches.get(entry.name)
                self._append(
                    Piece(
                        path,
                        scope,
                        size,
                        path,
                        True,
                        patch_of,
                        overlays,
                        skip=skip,
                        reported=reported,
                    )
                )
            except OSError as error:
                self.errors += [unreadable(path, error)] if reported else []

    def _place_named(self, whole_scopes: bool) -> None:
        """In a repository, naming a file never takes it out of its directory's scope."""
        for absolute, (path, size) in self._named.items():
            unsaved = absolute in self._unsaved
            lenient = self._lenient or unsaved
            if lenient and self._exclude and self._exclude.verdict(absolute):
                continue
            directory, name = os.path.split(path)
            repository, scope = self._repository(directory), _scope_of(directory)
            if whole_scopes and (repository or unsaved) and scope not in self._walked:
                others = files_in(directory, self._exclude, self._named)
                self.add_files(repository or directory, others, reported=False)
                self._walked.add(scope)
            together = None if lenient else NAMED_TOGETHER
            if scope not in self._walked:
                scope, together = together or path, None
            overlays = self._overlays_for(repository or directory)
            patch_of = overlays.patches_in(directory).get(name)
            skip = "not a YAML or JSON file" if lenient and not is_candidate(name) else None
            piece = Piece(path, scope, size, path, lenient, patch_of, overlays, skip=skip)
            try:
                self._append(piece._replace(also_sees=together))
            except OSError as error:
                self.errors.append(unreadable(path, error))

    def _overlays_for(self, directory: str) -> Overlays:
        top = directory if os.path.isabs(directory) or directory.startswith(os.pardir) else "."
        if top not in self._overlays:
            self._overlays[top] = Overlays(top)
        return self._overlays[top]

    def _stream(self, name: str, stream: BinaryIO, endless: bool = False) -> Piece:
        """A pipe can be read only once, and by only one process."""
        head = stream.read(WHOLE_SIZE + 1)
        if len(head) <= WHOLE_SIZE:
            return Piece(name, name, len(head), head, self._lenient)
        if endless:
            raise OSError("it is a device")
        spool = self._spool(head, stream)
        return Piece(name, name, spool.tell(), spool.name, self._lenient)

    def _append(self, piece: Piece) -> None:
        if self._unsaved and (absolute := os.path.abspath(piece.file)) in self._unsaved:
            self.pieces += pieces_of(piece, self._unsaved[absolute])
            return
        if piece.size <= WHOLE_SIZE or piece.skip:
            self.pieces.append(piece)
            return
        from policyengine.manifests.inputs.large_files import cut

        with open(piece.source, "rb") as file:
            if encoding(file.read(3))[1] != "utf-8":
                import codecs

                file.seek(0)
                spool = self._spool(b"", codecs.EncodedFile(file, "utf-8", "utf-16", "replace"))
                self._append(piece._replace(source=spool.name, size=spool.tell()))
                return
            try:
                self.pieces += cut(piece, file)
            except Error as error:
                self.errors += [error] if piece.reported else []

    def _spool(self, head: bytes, rest: IO[bytes]) -> IO[bytes]:
        import shutil
        import tempfile

        try:
            with contextlib.ExitStack() as unfinished:
                spool = unfinished.enter_context(
                    tempfile.NamedTemporaryFile(prefix="policyengine-")
                )
                spool.write(head)
                shutil.copyfileobj(rest, spool)
                spool.flush()
                self._spools.push(unfinished.pop_all())
        except OSError as error:
            raise OSError(f"copying it to the temporary directory: {error.strerror}") from None
        return spool


def _scope_of(directory: str) -> str:
    return os.path.join(os.path.abspath(directory), "")


def pieces_of(like: Piece, content: bytes) -> list[Piece]:
    """The same file with other content."""
    if len(content) > WHOLE_SIZE:
        content = decode(content).encode()
    whole = like._replace(size=len(content), source=content, offset=None, line=1, column=1)
    whole = whole._replace(json=None, items_of=None, kinds=None)
    if len(content) <= WHOLE_SIZE:
        return [whole]
    from policyengine.manifests.inputs.large_files import cut

    try:
        parts = cut(whole, io.BytesIO(content))
    except Error:
        return [whole]
    return [p._replace(source=content[p.offset or 0 : (p.offset or 0) + p.size]) for p in parts]
