"""Reads whole workloads, for the commands that follow their pods."""

import os
from collections.abc import Sequence
from contextlib import suppress

from policyengine.base.errors import Error, Errors
from policyengine.base.json_paths import ShapeError
from policyengine.evaluator.batches import BatchJudge
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.scoping.clusters import join_clusters
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES, Overlays
from policyengine.manifests.inputs.non_manifests import TEMPLATE
from policyengine.manifests.inputs.paths import Source
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import Skipped, whole_objects
from policyengine.manifests.rendered_origins import Origins


def read_workloads(
    evaluator: Evaluator,
    sources: Sequence[Source],
    as_written: bool = False,
    readable: bool = True,
    unreported: list[Subject] | None = None,
    others: list[Subject] | None = None,
    skipped: list[Skipped] | None = None,
) -> list[Subject]:
    """The whole workloads, in order, each in its scope. Raises Error.

    With `readable`, one whose pod cannot be modelled is an error too. `unreported` gains the
    readable workloads of the rest of their scopes, and `others` the objects that are no workloads.
    `skipped` gains what was passed over.
    """
    pieces = read_pieces(evaluator, sources)
    batch_judge = BatchJudge(evaluator, pieces)
    subjects, found = [], list[Error]()
    for number, piece in enumerate(pieces):
        if piece.reported:
            scope = batch_judge.scope(piece)
            items = list(batch_judge.members(piece.scope).items(number))
            found += [*(item for item in items if isinstance(item, Error)), *scope.errors]
            subjects += [Subject(m, scope, None, as_written) for m in whole_objects(items, None)]
            if skipped is not None:
                skipped += [item for item in items if isinstance(item, Skipped)]
                skipped += [Skipped(piece.file, TEMPLATE) for i in items if _is_unfilled(i, scope)]
        elif unreported is not None:
            for each in whole_objects(batch_judge.members(piece.scope).items(number), None):
                subject = Subject(each, batch_judge.scope(piece), None, as_written)
                with suppress(ShapeError):
                    unreported += [role for role in subject.each_role() if role.roles and role.pod]
    found += [s.written.error(s.misplaced.path, str(s.misplaced)) for s in subjects if s.misplaced]
    if others is not None:
        others += [each for each in subjects if not each.roles]
    subjects = [role for each in subjects if each.roles for role in each.each_role()]
    errors = list({str(error): error for error in found}.values())
    for subject in subjects if readable else ():
        try:
            _ = subject.pod
        except ShapeError as error:
            errors.append(subject.written.error(error.path, str(error)))
    if errors or not subjects:
        hint = (
            "list charts under `helm`, overlays under `kustomize`, and kinds under `podTemplates`"
        )
        raise Errors(errors or [Error("found no workloads", help=hint)])
    return subjects


def written_in(sources: Sequence[Source], subjects: list[Subject]) -> list[Subject]:
    """Without the rest of an overlay that was rendered for the sake of a named file.

    A patch or a kustomization defines no workload, so for it all of them stay.
    """
    named = [os.path.abspath(each) for each in sources if isinstance(each, str | os.PathLike)]
    overlays = Overlays(os.curdir)
    for path in named:
        directory, name = os.path.split(path)
        if os.path.isdir(path) or name in (*KUSTOMIZATION_NAMES, *overlays.patches_in(directory)):
            return subjects
    origins = Origins()

    def is_named(subject: Subject) -> bool:
        written = subject.written
        origin = origins.of(written.file, written.kind, written.name)
        return origin is None or os.path.abspath(origin) in named

    return list(filter(is_named, subjects)) or subjects


def _is_unfilled(item: object, scope: Scope) -> bool:
    """Whether it is a workload that is left out, as a number in it is a placeholder."""
    if not (isinstance(item, Manifest) and item.unknowns):
        return False
    return bool(Subject(item, scope).roles) and not whole_objects([item], None)


def read_pieces(
    evaluator: Evaluator, sources: Sequence[Source], render: bool = True
) -> list[Piece]:
    """Whole scopes, held in memory: rules look at them after standard input's copy is gone.

    With `render`, the configured charts and overlays take the place of their files, as in `check`.
    """
    config = evaluator.config
    paths = [os.fspath(each) for each in sources if isinstance(each, str | os.PathLike)]
    with evaluator.inputs(sources) as inputs:
        if render and paths and (config.charts or config.kustomizations or config.clusters):
            from policyengine.evaluator.scoping.renderings import with_renderings

            pieces = with_renderings(config, inputs, paths, (), hook=False)
        else:
            pieces = join_clusters(config, inputs)
        if inputs.errors:
            raise Errors(inputs.errors)
        return [piece.loaded() for piece in pieces if piece.cluster in (None, config.cluster)]
