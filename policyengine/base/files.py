"""Reads files as text, and replaces them all at once or not at all."""

import codecs
import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from policyengine.base.errors import Error

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def encoding(content: bytes) -> tuple[bytes, str]:
    """The byte order mark, if any, and the encoding that kubectl takes from it."""
    for mark, name in _MARKS.items() if content[:1] >= b"\x80" else ():
        if content.startswith(mark):
            return mark, name
    return b"", "utf-8"


def decode(content: bytes) -> str:
    """The text that kubectl sees: a byte that is not valid becomes U+FFFD."""
    mark, name = encoding(content)
    return content[len(mark) :].decode(name, "replace")


def is_decodable(content: bytes) -> bool:
    """Whether `decode` replaces nothing, so that any U+FFFD in the text was written as such."""
    try:
        content.decode(encoding(content)[1])
    except UnicodeDecodeError:
        return False
    return True


def read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise unreadable(path, error) from None


def read_text(path: str) -> str:
    return decode(read_bytes(path))


def unreadable(path: str, error: OSError) -> Error:
    return Error(f"cannot be read: {(error.strerror or str(error)).lower()}", path)


def unwritable(path: str, error: OSError) -> Error:
    return Error(f"cannot be written: {(error.strerror or str(error)).lower()}", path)


def is_within(path: str, directory: str) -> bool:
    """Whether it is the directory, or lies below it. Links are not followed."""
    path, directory = os.path.abspath(path), os.path.abspath(directory)
    return path == directory or path.startswith(os.path.join(directory, ""))


def repository_path(path: str, root: str) -> str:
    """As git knows it: from the top, with slashes, through no link. Absolute if it is outside."""
    real, root = os.path.realpath(path), os.path.realpath(root)
    return (os.path.relpath(real, root) if is_within(real, root) else real).replace(os.sep, "/")


def replace_file(path: str, content: bytes, was: bytes | None = None) -> None:
    """Keeps the file's mode, ACL and attributes, its owner if allowed, and symbolic links to it.

    `was` is what `content` was made from. A file that no longer holds it is left alone.
    """
    target = os.path.realpath(path)
    status = os.stat(target)
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with _replacing(target) as (file, temporary):
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        if hasattr(os, "chown"):
            # Someone who may not give a file away may still keep its group.
            for owner, group in (-1, status.st_gid), (status.st_uid, -1):
                with contextlib.suppress(OSError):
                    os.chown(temporary, owner, group)
        _copy_attributes(target, temporary)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        # Last of all, since the steps above can take long.
        if was is not None:
            with open(target, "rb") as current:
                if current.read() != was:
                    raise OSError(errno.EBUSY, "It was changed in the meantime")


def write_atomically(path: str, content: bytes) -> None:
    """Only we can read the result."""
    with _replacing(path) as (file, _):
        file.write(content)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[tuple[BinaryIO, str]]:
    """A new file and its name. It takes the place of `path` unless the block raises."""
    import tempfile

    descriptor, temporary = tempfile.mkstemp(prefix=".policyengine-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            yield file, temporary
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def _copy_attributes(source: str, copy: str) -> None:
    """Extended attributes, among which Linux keeps the ACL."""
    try:
        wanted, inherited = os.listxattr(source), os.listxattr(copy)
    except (AttributeError, OSError):
        return  # The platform or the file system has none.
    for name in {*wanted, *inherited}:
        try:
            if name in wanted:
                os.setxattr(copy, name, os.getxattr(source, name))
            else:
                os.removexattr(copy, name)
        except OSError:
            # Security modules label a new file themselves, and may let no one else.
            if not name.startswith("security."):
                raise
