"""Traces a mutation of what kustomize rendered to the file that `--fix` can edit."""

import json
import os
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from policyengine.base.json_paths import dig, from_pointer
from policyengine.evaluator.results import Report, Result
from policyengine.evaluator.run import Run
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.rendered_origins import Origins, Place


def with_written(run: Run, pieces: Sequence[Piece], report: Report) -> Report:
    """Sets `written` where the object as written, and every rendering of it, needs the same change.

    Otherwise the change is one overlay's own, and would be wrong in a base that others share.
    """
    origins, results = Origins(), list(report.results)
    kinds = {each.kind for each in results if each.patch}
    copies: dict[Place, list[int]] = {}
    for at, each in enumerate(results):
        if each.kind in kinds and (place := origins.place(each.file, each.kind, each.name)):
            copies.setdefault(place, []).append(at)
    files = {file for (file, _), own in copies.items() if any(results[at].patch for at in own)}
    sources = [
        piece._replace(skip=None, reported=piece.reported and os.path.abspath(piece.file) in files)
        for piece in pieces
        if piece.overlays and piece.size
    ]
    for written in run._replace(existing={}, matched=set()).judge(sources).results:
        own = copies.get((os.path.abspath(written.file or ""), written.line), [])
        changes = _changes(written)
        if changes and all(_changes(results[at]) == changes for at in own):
            for at in own:
                results[at] = results[at]._replace(written=written)
    return report._replace(results=results)


def _changes(result: Result) -> set[Hashable]:
    """Its patch, with list items by name, since kustomize reorders those that it patches."""
    return {
        (
            step["op"],
            *(tuple(_named(result.object, step.get(key, ""))) for key in ("path", "from")),
            json.dumps(step.get("value"), sort_keys=True),
        )
        for step in result.patch
    }


def _named(value: Any, pointer: str) -> Iterator[str]:
    for step in from_pointer(pointer, value):
        value = dig(value, (step,))
        yield str((isinstance(step, int) and dig(value, ("name",))) or step)
