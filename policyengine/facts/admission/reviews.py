"""Puts an object, and what it makes, to each admission policy that is bound in its scope."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.base.json_paths import Json, Path, dig, prefixes
from policyengine.facts.admission.bound import Bound, Misconfigured, bound, parameters
from policyengine.facts.admission.requests import Made, requests
from policyengine.facts.subject import Subject
from policyengine.manifests.manifest import Manifest
from policyengine.model.apiserver.creation import DRAWN_FIELDS, DRAWS
from policyengine.schema.admission.policy import Objection
from policyengine.schema.admission.request import Request
from policyengine.schema.cel.expression import ASK_THE_CLUSTER


class Review(NamedTuple):
    policy: str
    denies: bool
    target: str
    message: str = ""
    reasons: tuple[str, ...] = ()
    path: Path | None = None
    doubt: NotEvaluated | None = None
    """Why there is no telling whether the policy objects."""


def reviews(subject: Subject) -> list[Review]:
    """Those that are in doubt come last."""
    found: list[Review] = []
    made = list(requests(subject, DRAWS[0]))
    for each in subject.scope.derived(bound):
        own = _first_to_fail(subject, each, made)
        if not each.policy.words.isdisjoint(DRAWN_FIELDS):
            other = _first_to_fail(subject, each, list(requests(subject, DRAWS[1])))
            own = _whatever_is_drawn(own, other)
        found += own
    return sorted(dict.fromkeys(found), key=lambda review: review.doubt is not None)


def _first_to_fail(subject: Subject, each: Bound, made: list[Made]) -> list[Review]:
    """What a policy says of a workload, it would say again of its pods."""
    doubts: list[Review] = []
    for one in made:
        found = list(_reviews(subject, each, one))
        if any(review.doubt is None for review in found):
            return found
        doubts += found
    return doubts


def _whatever_is_drawn(first: list[Review], second: list[Review]) -> list[Review]:
    common = {each.reasons for each in first} & {each.reasons for each in second}
    message = "an admission policy depends on a value that the server picks, such as a node port"
    doubt = MissingContext(message, help=ASK_THE_CLUSTER)
    doubted = [
        each._replace(doubt=doubt) for each in (*first, *second) if each.reasons not in common
    ]
    return [each for each in first if each.reasons in common] + doubted[:1]


def _reviews(subject: Subject, each: Bound, made: Made) -> Iterator[Review]:
    actions = each.binding.actions
    blank = Review(each.policy_source.name or "", "Warn" not in actions, made.target)
    try:
        if (request := _matched(each, made.request)) is None:
            return
        if each.obstacle:
            raise each.obstacle.with_traceback(None)
        sets: list[tuple[Manifest | None, Json | None]] = [(None, None)]
        if each.policy.param_kind and each.binding.reference:
            sets = list(parameters(subject.scope, each, request.stated_namespace))
    except MissingContext as doubt:
        yield from [blank._replace(doubt=doubt)] if actions != ["Audit"] else ()
        return
    except Misconfigured as error:
        if not each.policy.ignores_errors:
            reason = f"its binding is {_titled(each.binding_source)}"
            yield blank._replace(denies=True, message=error.message, reasons=(reason,))
        return
    for source, params in sets:
        is_secret = subject.written.secret or bool(source and source.secret)
        for outcome in each.policy.review(request, params, is_secret):
            if isinstance(outcome, NotEvaluated):
                yield from [blank._replace(doubt=outcome)] if actions != ["Audit"] else ()
            elif outcome.denies or actions != ["Audit"]:
                yield blank._replace(
                    denies=blank.denies or outcome.denies,
                    message=outcome.message,
                    reasons=_reasons(each, outcome, source),
                    path=_place(subject.object, made.path, outcome.fields),
                )


def _matched(each: Bound, request: Request) -> Request | None:
    """A selector that cannot be told matters only if all else matches."""
    if request.is_exempt:
        return None
    try:
        matched = request.match(each.policy.constraints)
    except MissingContext:
        if request.match(each.binding.resources):
            raise
        return None
    return matched if matched and request.match(each.binding.resources) else None


def _reasons(each: Bound, objection: Objection, params: Manifest | None) -> tuple[str, ...]:
    position = each.policy_source.position(objection.path)
    place = f" ({each.policy_source.file}:{position.line})" if position else ""
    return (
        f"the expression is `{objection.expression}`{place}",
        f"the binding is {_titled(each.binding_source)}",
        *([f"the parameters are {params.kind} {_titled(params)}"] if params else ()),
    )


def _titled(manifest: Manifest) -> str:
    return f"`{manifest.name}`" + (f" ({manifest.file}:{manifest.line})" if manifest.file else "")


def _place(data: Json, base: Path, fields: tuple[Path, ...]) -> Path | None:
    """The deepest of the fields that the expression reads, as far as it is written."""
    written = dig(data, base)
    paths = [
        [*takewhile(lambda path: dig(written, path) is not None, prefixes(field))]
        for field in fields
        if field[:1] not in (("kind",), ("apiVersion",))
    ]
    deepest = max(paths, key=len, default=[])
    return (*base, *(deepest[-1] if deepest else ())) or None
