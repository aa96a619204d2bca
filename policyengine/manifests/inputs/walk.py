"""The YAML and JSON files under a directory, less the hidden, the ignored and those outside."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from policyengine.base.errors import Error
from policyengine.base.files import decode, is_within, read_text, unreadable

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_EXTENSIONS = (".yaml", ".yml", ".json")
_GLANCE = 1 << 16
_GIT_SECONDS = 60

HIDDEN = "a hidden path that holds manifests; name it to check it"
OUTSIDE = "a link that leaves the repository"
LINKED = "a link to a directory; name it to check it"
UNSURE = "ignored, and git did not say whether it is tracked"


class Patterns:
    """Patterns in the syntax of .gitignore, relative to a directory."""

    def __init__(self, lines: Iterable[str], directory: str) -> None:
        self._lines = list(lines)
        self._prefix = os.path.join(os.path.abspath(directory), "")

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec([], backend="simple")
        for line in self._lines:
            # To git, a malformed pattern matches nothing.
            with contextlib.suppress(ValueError, re.error):
                spec += GitIgnoreSpec.from_lines([line], backend="simple")
        return spec

    def verdict(self, absolute: str) -> bool | None:
        """True if left out, False if taken back in. A directory's path ends in a slash."""
        if not absolute.startswith(self._prefix) or absolute == self._prefix:
            return None
        return self._spec.check_file(absolute[len(self._prefix) :]).include


def is_repository(directory: str) -> bool:
    return os.path.exists(os.path.join(directory, ".git"))


def ancestors(directory: str, is_top: Callable[[str], bool] = is_repository) -> list[str]:
    """The directory and those above it, up to the top of its repository or of the file system."""
    chain = [os.path.abspath(directory)]
    while not is_top(chain[-1]) and (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def repository_of(directory: str) -> str | None:
    """The top of the repository that holds it, if one does."""
    top = ancestors(directory)[-1]
    return top if is_repository(top) else None


def repository_root() -> str:
    """The top of the current repository; outside one, the current directory."""
    return repository_of(os.curdir) or os.getcwd()


def boundary(directory: str) -> str:
    """The real path that no link below `directory` may leave.

    It is the repository. Where there is none, the current directory counts as one.
    """
    real = os.path.realpath(directory)
    outer = os.path.realpath(repository_of(directory) or os.curdir)
    return outer if is_within(real, outer) else real


def walk(
    top: str, exclude: Patterns | None = None, left_out: list[tuple[str, str]] | None = None
) -> Iterator[os.DirEntry[str] | Error]:
    """Files in the order of their names. As in git and kubectl, links to directories are left.

    `left_out` gains the paths that a user might expect to be read, each with why it is not.
    """
    return _Walk(top, exclude).files(_start(top), left_out)


def _start(top: str) -> "_Folder":
    chain = ancestors(top)
    repository = chain[-1] if is_repository(chain[-1]) else None
    above = _ignores_above(chain) if repository else []
    absolute = os.path.join(chain[0], "")
    # Whoever names an ignored directory, such as rendered output, means it to be read.
    return _Folder(top, absolute, [] if _ignored(absolute, above) else above, repository)


def _ignores_above(chain: list[str]) -> list[Patterns]:
    own = (each for directory in reversed(chain[1:]) for each in _patterns(directory, ".gitignore"))
    return [*_patterns(chain[-1], ".git/info/exclude"), *own]


def is_ignored(path: str) -> bool:
    """Whether git would pass over a file there, which need not exist."""
    return _ignored(os.path.abspath(path), _ignores_above(ancestors(path)))


def files_in(
    directory: str, exclude: Patterns | None = None, known: Container[str] = ()
) -> Iterator[os.DirEntry[str] | Error]:
    """Those that `walk` finds in the directory itself, if any is not `known` by absolute path."""
    top = directory or os.curdir
    with contextlib.suppress(OSError):
        names = (name for name in os.listdir(top) if is_candidate(name) and name[0] != ".")
        if all(os.path.abspath(os.path.join(top, name)) in known for name in names):
            return iter(())
    return _Walk(top, exclude, descends=False).files(_start(top), None)


def stamp(path: str) -> tuple[int, ...] | None:
    """Changes when the file does. None if it is no regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_ctime_ns) if is_file else None


def _tracked(repository: str) -> frozenset[str] | None:
    """The files that git tracks, and their directories. None if it cannot say."""
    git = os.path.join(repository, ".git")
    if os.path.isfile(git):
        with contextlib.suppress(Error):
            git = os.path.join(repository, read_text(git).removeprefix("gitdir:").strip())
    version = stamp(os.path.join(git, "index")) if "\0" not in git else None
    try:
        return _ask_git(repository, version) if version else frozenset()
    except OSError:
        return None


@lru_cache(maxsize=8)
def _ask_git(repository: str, stamp: object) -> frozenset[str]:
    import subprocess

    # A repository's own configuration could name any program as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "--git-dir=.git", "ls-files", "-z"]
    try:
        ran = subprocess.run(
            command, cwd=repository, capture_output=True, check=True, timeout=_GIT_SECONDS
        )
    except subprocess.SubprocessError as error:
        raise OSError from error
    paths = set()
    for name in os.fsdecode(ran.stdout).split("\0"):
        path = name if is_candidate(name.rpartition("/")[2]) else ""
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return frozenset(paths)


class _Folder(NamedTuple):
    path: str
    absolute: str
    ignores: list[Patterns]
    repository: str | None
    ignored: bool = False
    """It is entered only for the files that git tracks."""


class _Walk:
    def __init__(self, top: str, exclude: Patterns | None, descends: bool = True) -> None:
        self._top = top
        self._descends = descends
        self._tracked = lru_cache(None)(_tracked)
        self._exclude = exclude

    def files(
        self, start: _Folder, left_out: list[tuple[str, str]] | None, hidden: bool = False
    ) -> Iterator[os.DirEntry[str] | Error]:
        pending = [start]
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(folder.path) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                yield unreadable(folder.path, error)
                continue
            if entries.pop(".git", None) and folder is not start:
                own = _patterns(folder.absolute, ".git/info/exclude")
                folder = _Folder(*folder[:2], own, folder.absolute)
            ignores, repository = folder.ignores, folder.repository
            if ".gitignore" in entries:
                ignores = ignores + _patterns(folder.absolute, ".gitignore")
            below = []
            for name, entry in sorted(entries.items()):
                is_directory = entry.is_dir(follow_symlinks=False)
                if not (self._descends if is_directory else _is_file_or_link(entry)):
                    continue
                path = folder.absolute + name + (os.sep if is_directory else "")
                if self._exclude and self._exclude.verdict(path):
                    continue
                reason = HIDDEN if name[0] == "." and not hidden else None
                if reason and left_out is None:
                    continue
                ignored = folder.ignored or bool(ignores and _ignored(path, ignores))
                if ignored:
                    tracked = self._tracked(repository) if repository else frozenset()
                    if tracked is None:
                        reason = UNSURE
                    elif os.path.relpath(path, repository).replace(os.sep, "/") not in tracked:
                        continue
                inner = (
                    _Folder(entry.path, path, ignores, repository, ignored)
                    if is_directory
                    else None
                )
                if entry.is_symlink() and (why := self._why_not_followed(entry)) is not None:
                    if why and left_out is not None and not reason:
                        left_out.append((entry.path, why))
                elif reason:
                    if left_out is not None and self._holds_manifests(entry, inner, reason):
                        left_out.append((entry.path, reason))
                elif inner:
                    below.append(inner)
                else:
                    yield entry
            pending += reversed(below)

    @cached_property
    def _boundary(self) -> str:
        return boundary(self._top)

    def _why_not_followed(self, link: os.DirEntry[str]) -> str | None:
        """Empty for a directory that the walk reaches by its own name."""
        target = os.path.realpath(link.path)
        if not is_within(target, self._boundary):
            return OUTSIDE
        if os.path.isdir(target):
            return "" if is_within(target, os.path.realpath(self._top)) else LINKED
        return None

    def _holds_manifests(self, entry: os.DirEntry[str], folder: _Folder | None, why: str) -> bool:
        if folder is None:
            return _looks_like_manifest(entry)
        start = _Folder(*folder[:2], [], None) if why == UNSURE else folder
        found = self.files(start, None, hidden=True)
        return any(not isinstance(each, Error) and _looks_like_manifest(each) for each in found)


def _is_file_or_link(entry: os.DirEntry[str]) -> bool:
    return is_candidate(entry.name) or (entry.is_symlink() and os.path.isdir(entry.path))


def _looks_like_manifest(entry: os.DirEntry[str]) -> bool:
    try:
        if not entry.is_file():
            return False
        with open(entry.path, "rb") as file:
            text = decode(file.read(_GLANCE))
    except OSError:
        return False
    return all(
        re.search(rf"""\b{key}["']?\s*:""", text) for key in ("apiVersion", "kind", "metadata")
    )


def is_candidate(name: str) -> bool:
    return name.lower().endswith(_EXTENSIONS) or name == "Kustomization"


def _patterns(directory: str, name: str) -> list[Patterns]:
    version = stamp(os.path.join(directory, name))
    return list(_read_patterns(directory, name, version)) if version else []


@lru_cache(maxsize=256)
def _read_patterns(directory: str, name: str, stamp: object) -> list[Patterns]:
    try:
        lines = read_text(os.path.join(directory, name)).splitlines()
    except Error:
        return []
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    return [Patterns(lines, directory)] if lines else []


def _ignored(absolute: str, ignores: list[Patterns]) -> bool:
    for patterns in reversed(ignores):
        if (verdict := patterns.verdict(absolute)) is not None:
            return verdict
    return False
