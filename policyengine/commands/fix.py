"""`check --fix`: writes the mutations in a report to the files that the objects came from."""

import os
from collections.abc import Iterable, Iterator

from policyengine.base.errors import Error
from policyengine.base.files import read_bytes, replace_file, unwritable
from policyengine.base.workers import Workers
from policyengine.evaluator.results import Result
from policyengine.manifests.edit.rewrite import Change, Rewrite
from policyengine.manifests.inputs.paths import STDIN
from policyengine.manifests.rendered_names import rendered_source

_BATCH_FILES = 20
_Work = tuple[bytes | None, list[list[tuple[str, list[Change]]]]]
"""Standard input, and batches of files with their changes."""


def rewrites(
    results: Iterable[Result], stdin: bytes | None = None, jobs: int = 1
) -> Iterator[Rewrite | Error]:
    """The new content of each file that has a mutation. Nothing is written."""
    changes: dict[str, list[Change]] = {}
    for each in _as_written(results):
        change = Change(each.line, each.kind, each.namespace, each.name, each.patch, each.object)
        changes.setdefault(each.file or "", []).append(change)
    # A file that links lead to has several names, and is rewritten once.
    patched: dict[str, tuple[str, list[Change]]] = {}
    for file, listed in changes.items():
        if any(change.patch for change in listed):
            patched.setdefault(os.path.realpath(file), (file, listed))
    files = list(patched.values())
    batches = [files[at : at + _BATCH_FILES] for at in range(0, len(files), _BATCH_FILES)]
    with Workers((stdin, batches), min(jobs, len(batches) // 2)) as workers:
        for rewritten in workers.map(_rewrite, len(batches)):
            yield from rewritten


def _as_written(results: Iterable[Result]) -> Iterator[Result]:
    """An object that several overlays render is changed once."""
    seen = set()
    for each in results:
        if each.written is None:
            yield each
        elif (place := (each.written.file, each.written.line)) not in seen:
            seen.add(place)
            yield each.written


def _rewrite(work: _Work, index: int) -> list[Rewrite | Error]:
    stdin, batches = work
    rewritten: list[Rewrite | Error] = []
    for file, changes in batches[index]:
        try:
            content = stdin if file == STDIN and stdin is not None else _content(file)
            rewritten.append(Rewrite(file, content, changes))
        except Error as error:
            rewritten.append(error)
    return rewritten


def fix(results: Iterable[Result]) -> list[Error]:
    """Does what `check --fix` does, and gives what could not be done."""
    errors = []
    for rewrite in rewrites(results):
        if isinstance(rewrite, Rewrite):
            save(rewrite)
        errors += rewrite.errors if isinstance(rewrite, Rewrite) else [rewrite]
    return errors


def save(rewrite: Rewrite) -> bool:
    """Whether the file was written. If it could not be, the reason joins `rewrite.errors`."""
    try:
        if rewrite.fixed:
            replace_file(rewrite.file, rewrite.content, rewrite.original)
    except OSError as error:
        rewrite.errors.append(unwritable(rewrite.file, error))
        return False
    return rewrite.fixed > 0


def _content(file: str) -> bytes:
    if not os.path.isfile(file):
        if rendered_source(file):
            help = "make the change by hand, in the file that it is rendered from or in a patch"
            raise Error("cannot be fixed: it is the output of helm or kustomize", file, help=help)
        help = "pipe the manifests to `policyengine check --fix -`"
        raise Error("cannot be fixed: it is not a regular file", file or None, help=help)
    return read_bytes(file)
