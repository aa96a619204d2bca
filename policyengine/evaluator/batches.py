"""Judges many inputs: each object in its scope, in batches, and then the workloads together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.workers import Workers
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.results import Report, Result
from policyengine.evaluator.scoping.members import KEPT_SIZE, Members
from policyengine.evaluator.selection import compares, lacking
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Peers, Pod, Subject
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import Skipped, kinds_in

Progress = Callable[[int, int], None]
"""Called with the bytes that are done, and with their total."""
Existing = Mapping[tuple[str | None, tuple[str, ...]], Manifest]
"""The objects that are in the cluster already, by scope (None for every scope) and identity."""

_SMALLEST_BATCH, _LARGEST_BATCH = 64 * 1024, 512 * 1024
# Less than this is judged in about the time that it takes to start processes.
_BYTES_PER_WORKER = 400 * 1024


class _Judged(NamedTuple):
    """What a worker makes of one batch."""

    items: list[tuple[int, Result | Skipped | Error, Manifest | None]]
    """With the number of the piece; and the manifest, if it has yet to be compared with others."""
    context_errors: list[Error]
    matched: set[str]
    """The configured selectors that some pod has matched."""


class BatchJudge:
    """Judges the pieces of one cluster. Each process of a run has one."""

    def __init__(
        self, evaluator: Evaluator, pieces: Sequence[Piece], existing: Existing | None = None
    ) -> None:
        self.evaluator = evaluator
        self.pieces = pieces
        self.matched: set[str] = set()
        self._existing = existing
        self.numbers: dict[str, list[int]] = {}
        """By scope, the pieces that are its members."""
        for number, piece in enumerate(pieces):
            for name in _names(piece):
                self.numbers.setdefault(name, []).append(number)
        self._kinds: dict[int, frozenset[str]] = {}
        self._members: dict[str, Members] = {}
        self._scopes: dict[tuple[str, ...], Scope] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.evaluator, self.pieces, self._existing), {"batches": self.batches}

    def members(self, name: str) -> Members:
        if name not in self._members:
            pieces = {number: self.pieces[number] for number in self.numbers[name]}
            self._members[name] = Members(pieces, self._kinds)
        return self._members[name]

    def scope(self, piece: Piece) -> Scope:
        names = _names(piece)
        if names not in self._scopes:
            scope = self._scopes[names] = self.evaluator.scopes.of([*map(self.members, names)])
            if self._existing:
                scope.existing = partial(_existing, self._existing, piece.scope)
        return self._scopes[names]

    @cached_property
    def batches(self) -> list[list[int]]:
        """The numbers of the pieces. A small scope is in one batch, and so is read only once."""
        scopes: dict[str, list[int]] = {}
        for number, piece in enumerate(self.pieces):
            scopes.setdefault(piece.scope, []).append(number)
        batches: list[list[int]] = []
        size = _LARGEST_BATCH
        for numbers in scopes.values():
            is_large = sum(self.pieces[number].size for number in numbers) > KEPT_SIZE
            for number in numbers:
                starts_scope = number == numbers[0] and size >= _SMALLEST_BATCH
                if not batches or starts_scope or (is_large and size >= _LARGEST_BATCH):
                    batches.append([])
                    size = 0
                batches[-1].append(number)
                size += self.pieces[number].size
        return batches

    @cached_property
    def spans(self) -> dict[str, range]:
        """By scope, the batches from its first to its last."""
        spans: dict[str, range] = {}
        for index, batch in enumerate(self.batches):
            for name in {name for number in batch for name in _names(self.pieces[number])}:
                spans[name] = range(spans[name].start if name in spans else index, index + 1)
        return spans

    def search(self, index: int) -> dict[int, frozenset[str]]:
        """The kinds in those pieces of a batch that other batches will look at."""
        return {
            number: kinds_in(piece)
            for number in self.batches[index]
            if (piece := self.pieces[number]).kinds is None
            and any(len(self.spans[name]) > 1 for name in _names(piece))
        }

    def learn(self, kinds: dict[int, frozenset[str]]) -> None:
        self._kinds = kinds

    def judge(self, index: int) -> _Judged:
        judged, judge = _Judged([], [], self.matched), self.evaluator.judge
        for number in self.batches[index]:
            piece = self.pieces[number]
            scope = self.scope(piece)
            comparing = scope.surroundings.derived(self._compares)
            if not (piece.reported or comparing):
                continue
            judged.context_errors.extend(scope.errors if piece.reported else ())
            for item in self.members(piece.scope).items(number):
                if not isinstance(item, Manifest):
                    judged.items.append((number, item, None))
                    continue
                subject = Subject(item, scope)
                result, whole = judge.judge(subject), None if item.partial else item
                if item.unknowns or (result.findings and (item.templated or item.overlays)):
                    from policyengine.evaluator.placeholders import judge_known

                    result, whole = judge_known(judge, item, scope, result)
                    subject = Subject(whole or item, scope)
                if whole and result.qos_class and self.evaluator.selectors:
                    for each in subject.each_role():
                        self._match_selectors(each.pod)
                waits = comparing and (result.qos_class or judge.plan(subject).comparing)
                if item.partial and not (item.unknowns or result.findings):
                    judged.items.append((number, Skipped(piece.file, item.partial), None))
                else:
                    judged.items.append((number, result, whole if waits else None))
                subject.release()
        self._forget(index)
        return judged

    def _match_selectors(self, pod: Pod) -> None:
        for text, matches in self.evaluator.selectors.items():
            if text not in self.matched and matches(pod.model.labels):
                self.matched.add(text)

    def _forget(self, done: int) -> None:
        """Frees the scopes that no later batch has a piece of."""
        for name in [name for name in self._members if self.spans[name][-1] <= done]:
            del self._members[name]
        for names in [names for names in self._scopes if names[0] not in self._members]:
            self._scopes.pop(names).release()

    def _compares(self, scope: Scope) -> bool:
        return any(
            compares(each.rule) and not (each.optional and lacking(each.rule, scope))
            for each in self.evaluator.judge.rules
        )


def check_pieces(
    evaluator: Evaluator,
    pieces: Sequence[Piece],
    jobs: int = 1,
    progress: Progress | None = None,
    existing: Existing | None = None,
    matched: set[str] | None = None,
) -> Report:
    """`matched` gains the configured selectors that some pod has matched."""
    batch_judge = BatchJudge(evaluator, pieces, existing)
    batches, spans = batch_judge.batches, batch_judge.spans
    total, done = sum(piece.size for piece in pieces), 0
    count = min(jobs, len(batches), total // _BYTES_PER_WORKER)
    items: list[tuple[int, Result | Skipped | Error, Manifest | None]] = []
    context_errors: dict[str, Error] = {}
    with Workers(batch_judge, count) as workers:
        # A scope that spans batches is searched for its kinds once, and not by every process.
        if count > 1 and any(len(span) > 1 for span in spans.values()):
            found = workers.map(BatchJudge.search, len(batches))
            workers.tell(BatchJudge.learn, {n: k for each in found for n, k in each.items()})
        for batch, judged in zip(batches, workers.map(BatchJudge.judge, len(batches)), strict=True):
            items += judged.items
            context_errors |= {str(error): error for error in judged.context_errors}
            if matched is not None:
                matched |= judged.matched
            if progress is not None:
                progress(done := done + sum(pieces[number].size for number in batch), total)
    items.sort(key=itemgetter(0))
    report = Report([], [], list(context_errors.values()))
    for item in _compared(batch_judge, items):
        if isinstance(item, Result):
            report.results.append(item)
        elif isinstance(item, Error):
            report.input_errors.append(item)
        elif item not in report.skipped[-1:]:
            report.skipped.append(item)
    return report


def _compared(
    batch_judge: BatchJudge, items: list[tuple[int, Result | Skipped | Error, Manifest | None]]
) -> Iterator[Result | Skipped | Error]:
    """The items to report, with the verdicts of the rules that compare workloads added."""
    subjects: dict[int, list[Subject]] = {}
    pods: list[Pod] = []
    by_scope: dict[str, list[Pod]] = {}
    for index, (number, item, manifest) in enumerate(items):
        if manifest is not None and isinstance(item, Result):
            piece = batch_judge.pieces[number]
            subjects[index] = Subject(manifest, batch_judge.scope(piece), item.object).each_role()
            own = [subject.pod for subject in subjects[index] if item.qos_class]
            pods += own
            for name in _names(piece):
                by_scope.setdefault(name, []).extend(own)
    cluster, peers = Peers(pods), dict[tuple[str, ...], Peers]()
    for index, roles in subjects.items():
        if (names := _names(batch_judge.pieces[items[index][0]])) not in peers:
            peers[names] = Peers({p: None for name in names for p in by_scope.get(name, ())})
        for subject in roles:
            subject.peers, subject.cluster = peers[names], cluster
    for index, (number, item, _) in enumerate(items):
        if batch_judge.pieces[number].reported:
            for subject in subjects.get(index, ()):
                assert isinstance(item, Result)
                item = batch_judge.evaluator.judge.compare(subject, item)
            yield item


def _names(piece: Piece) -> tuple[str, ...]:
    return (piece.scope, piece.also_sees) if piece.also_sees else (piece.scope,)


def _existing(existing: Existing, scope: str, manifest: Manifest) -> Manifest | None:
    identity = manifest.identity
    found = existing.get((scope, identity)) or existing.get((None, identity))
    return found if manifest.name else None
