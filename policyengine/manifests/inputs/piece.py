"""The unit of reading: a file, or a run of documents or List items within one."""

from collections.abc import Callable, Iterator
from io import FileIO
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.files import decode, is_decodable, unreadable
from policyengine.manifests.inputs.kustomize import Overlays
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.document import Document
from policyengine.manifests.yaml.stream import documents

WHOLE_SIZE = 1 << 19
"""A file or a List up to this many bytes is not cut."""
PIECE_SIZE = 1 << 17


class Piece(NamedTuple):
    """All that a process needs to read its share of the input."""

    file: str
    scope: str
    size: int
    source: str | bytes
    """The path that holds the content, or the content itself."""
    lenient: bool = False
    """Whether what is no manifest is skipped, and not an error."""
    patch_of: str | None = None
    """The kustomization that lists the file as a patch."""
    overlays: Overlays | None = None
    offset: int | None = None
    """Where the piece begins, in bytes, if it is not the whole file."""
    line: int = 1
    column: int = 1
    json: bool | None = None
    items_of: tuple[str, str] | None = None
    """The `apiVersion` and `kind` of the List, if the piece holds nothing but items of one."""
    skip: str | None = None
    """Why it is not to be read at all."""
    reported: bool = True
    """False if it is read only because it shares a scope with what was asked for."""
    also_sees: str | None = None
    """A second scope: that of the files that were named together."""
    cluster: str | None = None
    """The configured cluster that it is applied to."""
    kinds: frozenset[str] | None = None
    """The kinds that its text may hold, once it has been searched."""
    manifest: Manifest | None = None
    """An object from a library user's program, in place of any content."""

    @classmethod
    def of(cls, content: bytes, name: str, scope: str) -> "Piece":
        return cls(name, scope, len(content), content)

    def documents(self, text: str, keep: Callable[[str], object] = bool) -> Iterator[Document]:
        lossy = "\ufffd" in text and self._has_invalid_bytes()
        for each in documents(self.file, text, self.line, self.column, self.json, keep):
            if lossy and "\ufffd" in each.text:
                each.lossy = True
            yield each

    def _has_invalid_bytes(self) -> bool:
        try:
            return not is_decodable(self._content())
        except Error:
            return True

    def text(self) -> str:
        return decode(self._content())

    def loaded(self) -> "Piece":
        """With its content in memory, to be read twice. An error waits until it is read."""
        try:
            return self if self.skip else self._replace(source=self._content())
        except Error:
            return self

    def _content(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        if self.size > limits.DOCUMENT_SIZE:
            raise Error(limits.too_large().message, self.file, self.line)
        try:
            with FileIO(self.source) as file:
                if self.offset is None:
                    return file.readall()
                file.seek(self.offset)
                return file.read(self.size)
        except OSError as error:
            raise unreadable(self.file, error) from None
