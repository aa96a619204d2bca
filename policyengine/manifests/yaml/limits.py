"""How much the reader accepts. The API server stores no object above 3 MiB."""

MIB = 1 << 20

DOCUMENT_SIZE = 8 * MIB
LINES_AND_ITEMS = 500_000
DEPTH = 128
ALIASED_VALUES = 200_000
BYTES_PER_ALIASED_VALUE = 3
"""A file that is cut into pieces may copy one more for each 3 bytes: what `x, ` would cost."""
LOSSES_REPORTED = 50


class Unreadable(Exception):
    """A document that cannot be read, and the index in its text of the character at fault."""

    def __init__(self, message: str, index: int = 0, help: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.index = index
        self.help = help


class Malformed(Unreadable):
    """The text is not YAML or JSON at all, as opposed to something that kubectl will not take."""


class PastLimit(Unreadable):
    pass


def too_large() -> PastLimit:
    return PastLimit(f"the document is larger than the limit of {DOCUMENT_SIZE // MIB} MiB")


def require_size(text: str) -> None:
    if len(text) > DOCUMENT_SIZE:
        raise too_large()
    if len(text) > LINES_AND_ITEMS and sum(map(text.count, "\n,[{")) > LINES_AND_ITEMS:
        limit = f"{LINES_AND_ITEMS:,} lines, commas and brackets"
        raise PastLimit(f"the document has more than the limit of {limit}")


def too_deep(index: int) -> PastLimit:
    return PastLimit(f"the document is nested deeper than the limit of {DEPTH} levels", index)
