"""What the files of the current repository held at a git revision."""

import os
import subprocess
from collections.abc import Sequence

from policyengine.base.errors import Error


class Revision:
    """Raises Error if the directory is in no repository, or that has no such revision."""

    def __init__(self, name: str, root: str) -> None:
        self.root = root
        verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}"]
        try:
            self._tree = _git(self.root, verify).decode().strip()
        except (Error, ValueError) as error:
            hint = "check its name; in a shallow clone, fetch it first"
            failure = Error(f"this is not a git repository with a revision `{name}`", help=hint)
            raise (error if isinstance(error, _NoGit) else failure) from None

    def changed(self) -> dict[str, str]:
        """For each file that differs now, by its absolute path, its name then.

        A file that is gone is listed too. One that is new, tracked or not, is not: see `names`.
        """
        options = ["--name-status", "-z", "--find-renames", "--no-ext-diff", "--no-relative"]
        words = iter(os.fsdecode(_git(self.root, ["diff", *options, self._tree, "--"])).split("\0"))
        changed = {}
        for status in filter(None, words):
            old = next(words)
            new = next(words) if status[0] in "RC" else old
            if status != "A":
                changed[self.absolute(new)] = old
        return changed

    def names(self) -> set[str]:
        """The absolute path of every file that it has."""
        listing = _git(self.root, ["ls-tree", "-r", "-z", "--name-only", "--full-tree", self._tree])
        return set(map(self.absolute, filter(None, os.fsdecode(listing).split("\0"))))

    def contents(self, names: Sequence[str]) -> list[bytes | None]:
        """By name from the top of the repository. None for what was no file."""
        # A request ends with its line, and no manifest has a line break in its name.
        asked = "".join(f"{self._tree}:{name.replace(chr(10), ' ')}\n" for name in names)
        answer, at = _git(self.root, ["cat-file", "--batch"], os.fsencode(asked)), 0
        contents: list[bytes | None] = []
        for _ in names:
            start = answer.index(b"\n", at) + 1
            *_, kind, size = answer[at:start].split()
            end = start + int(size) if size.isdigit() else start - 1
            contents.append(answer[start:end] if kind == b"blob" and size.isdigit() else None)
            at = end + 1
        return contents

    def check_out(self, directory: str) -> None:
        """Writes all its files below an empty directory. The repository is not touched."""
        index = {"GIT_INDEX_FILE": os.path.join(directory, ".index")}
        _git(self.root, ["read-tree", self._tree], environment=index)
        prefix = os.path.join(directory, "")
        _git(self.root, ["checkout-index", "--all", f"--prefix={prefix}"], environment=index)

    def absolute(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.root, name))


def staged_deletions(root: str) -> list[str]:
    """The files that the next commit deletes or moves away. Every commit pays for this one call."""
    options = ["--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D", "--no-relative"]
    try:
        names = os.fsdecode(_git(root, ["diff", *options])).split("\0")
    except Error:
        return []
    paths = (os.path.relpath(os.path.join(root, name)) for name in names if name)
    return [path for path in paths if not os.path.lexists(path)]


def _git(
    root: str, arguments: list[str], given: bytes = b"", environment: dict[str, str] | None = None
) -> bytes:
    try:
        ran = subprocess.run(
            ["git", "-C", root, *arguments],
            input=given,
            capture_output=True,
            env=os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | (environment or {}),
        )
    except OSError:
        raise _NoGit("`git` is not on PATH") from None
    if ran.returncode:
        raise Error(f"`git {arguments[0]}` failed: {os.fsdecode(ran.stderr).strip()}")
    return ran.stdout


class _NoGit(Error):
    pass
