"""What a change has done: `check --since`, and what the hook's files break around them.

Both judge the same inputs again as they were before the change, and compare the findings.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from policyengine.base.errors import Error
from policyengine.evaluator.batches import Existing, Progress
from policyengine.evaluator.results import Finding, Report, Result
from policyengine.evaluator.run import Run, by_cluster
from policyengine.evaluator.scoping.scopes import SURROUNDINGS
from policyengine.evaluator.selection import compares, lacking
from policyengine.manifests.inputs.paths import pieces_of
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import is_candidate, repository_root
from policyengine.manifests.reader import find_kinds, kinds_in, may_hold

if TYPE_CHECKING:
    from policyengine.manifests.inputs.revisions import Revision

_WORTH_NARROWING = 64 * 1024
"""Fewer bytes than this are judged in about the time that it takes to ask git what changed."""


def check_since(run: Run, pieces: Sequence[Piece], name: str, progress: Progress | None) -> Report:
    """Judges the pieces as updates, and sets aside the findings that the revision had too."""
    from policyengine.manifests.inputs.revisions import Revision

    revision = Revision(name, repository_root())
    changed = revision.changed()
    before = _as_at(revision, changed, [piece for piece in pieces if piece.overlays])
    if any(piece.overlays is None and piece.manifest is None for piece in pieces):
        before += _renderings_at(run, revision, pieces)
    now = set(pieces)
    existing: Existing = {
        (piece.scope, each.identity): each
        for piece in before
        if piece not in now
        for each in find_kinds(piece, None)
    }
    report = run._replace(existing={**run.existing, **existing}).judge(pieces, progress)
    known = _findings(run._replace(existing={}), before, report.results)
    reason = f"it was there at {name}"
    return report._replace(results=[_set_aside(each, known, reason) for each in report.results])


def broken_by(run: Run, pieces: Sequence[Piece]) -> list[Result]:
    """The objects around the reported files that have findings because of those files."""
    changed = [piece for piece in pieces if piece.reported]
    read = _kinds_read(run, pieces)
    emptied = any(not (piece.size or piece.skip) for piece in changed)
    if read == SURROUNDINGS and not (emptied or any(may_hold(kinds_in(p), read) for p in pieces)):
        return []
    rest = [piece._replace(reported=True) for piece in pieces if not piece.reported]
    changed = [piece._replace(reported=False) for piece in changed]
    committed = cache(lambda: _as_committed(changed))
    if sum(piece.size for piece in rest) > _WORTH_NARROWING:
        from policyengine.commands.checking.reach import within_reach

        rest = within_reach(run.evaluator, rest, [*changed, *(committed() or ())])
    results = [each for each in run.judge(_sorted(rest, changed)).results if each.findings]
    if not results:
        return []
    # A finding is another file's own if it is there without these, and was at the last commit.
    known = _findings(run, rest, results)
    if (before := committed()) is not None:
        known &= _findings(run, _sorted(rest, before), results)
    remaining = (_set_aside(each, known, "") for each in results)
    return [each._replace(excepted=()) for each in remaining if each.findings]


def _as_committed(changed: Sequence[Piece]) -> list[Piece] | None:
    from policyengine.manifests.inputs.revisions import Revision

    try:
        head = Revision("HEAD", repository_root())
        files = {os.path.abspath(piece.file) for piece in changed}
        renamed = {}
        for file, old in head.changed().items():
            # The place that a file has left is among them, as an empty file, if deletions are.
            if place := next((each for each in (head.absolute(old), file) if each in files), None):
                renamed[place] = old
        return _as_at(head, renamed, changed)
    except Error:
        return None


def _kinds_read(run: Run, pieces: Sequence[Piece]) -> frozenset[str] | None:
    """Those that can change the verdict on another object. None if others than the usual can."""
    for name in by_cluster(pieces):
        evaluator = run.evaluator.for_cluster(name)
        for each in evaluator.judge.rules:
            idle = each.optional and lacking(each.rule, evaluator.scopes.base)
            if (each.rule.reads or compares(each.rule)) and not idle:
                return None
    return SURROUNDINGS


def _sorted(*parts: Iterable[Piece]) -> list[Piece]:
    return sorted((piece for part in parts for piece in part), key=lambda piece: piece.file)


def _as_at(
    revision: "Revision", changed: Mapping[str, str], pieces: Sequence[Piece]
) -> list[Piece]:
    """The files with their content then: without the new ones, and with those that are gone."""
    then = revision.names()
    kept: list[Piece] = []
    replaced: dict[tuple[str, str], tuple[Piece, str]] = {}
    neighbours: dict[str, dict[str, Piece]] = {}
    for piece in pieces:
        file = os.path.abspath(piece.file)
        neighbours.setdefault(os.path.dirname(file), {}).setdefault(piece.scope, piece)
        if file in changed:
            replaced.setdefault((file, piece.scope), (piece, changed[file]))
        elif file in then:
            kept.append(piece)
    for file, old in changed.items():
        if is_candidate(file) and not os.path.exists(file):
            for scope, piece in neighbours.get(os.path.dirname(file), {}).items():
                gone = Piece(os.path.relpath(file), scope, 0, b"", True, cluster=piece.cluster)
                replaced[file, scope] = gone, old
    contents = revision.contents([old for _, old in replaced.values()])
    for (piece, _), content in zip(replaced.values(), contents, strict=True):
        if content is not None:
            kept += pieces_of(piece, content)
    return _sorted(kept)


def _renderings_at(run: Run, revision: "Revision", pieces: Sequence[Piece]) -> list[Piece]:
    """What the same charts and kustomizations gave then. One that did not render is new."""
    import tempfile

    from policyengine.evaluator.scoping.renderings import configured, render

    config, scopes = run.evaluator.config, {piece.scope for piece in pieces}
    sources = list(configured(config))
    if not sources:
        return []
    found: list[Piece] = []
    here = os.path.relpath(os.curdir, revision.root)
    with tempfile.TemporaryDirectory(prefix="policyengine-") as copy:
        revision.check_out(copy)
        for cluster, source in sources:
            with contextlib.suppress(Error):
                found += render(config, cluster, source, False, os.path.join(copy, here))
    return [piece for piece in found if piece.scope in scopes]


def _findings(run: Run, pieces: Sequence[Piece], results: Iterable[Result]) -> Counter[Hashable]:
    """Those of the pieces, in the files where these results have any."""
    files = {each.file for each in results if each.findings}
    report = run.judge([piece._replace(reported=piece.file in files) for piece in pieces])
    from policyengine.evaluator.baseline import all_findings

    return Counter(_key(each, finding) for each in report.results for finding in all_findings(each))


def _key(result: Result, finding: Finding) -> Hashable:
    from policyengine.evaluator.baseline import identity

    return result.cluster, identity(result, finding, os.curdir)


def _set_aside(result: Result, known: Counter[Hashable], reason: str) -> Result:
    from policyengine.evaluator.baseline import set_aside

    def is_known(finding: Finding) -> bool:
        known[key := _key(result, finding)] -= 1
        return known[key] >= 0

    return set_aside(result, is_known, reason)
