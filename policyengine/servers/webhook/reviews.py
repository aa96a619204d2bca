"""AdmissionReview v1: reads a request, and words the response."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from policyengine.base.english import shortened
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, dig, text_at
from policyengine.commands.admit import UNMADE
from policyengine.evaluator.results import Finding
from policyengine.reports.terminal import printable

VERSION = "admission.k8s.io/v1"
MOST_FINDINGS = 20
_LONGEST_LINE = 1000
_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")


class Request(NamedTuple):
    uid: str
    operation: str
    subresource: str
    new: Json | None
    """None if nothing is written: a deletion, or a connection to a pod."""
    old: Json | None
    sent: Json


def read(body: bytes) -> Request:
    """Raises Error, which quotes nothing: the body may hold a Secret."""
    try:
        review = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise Error("the body is not valid JSON") from None
    envelope = type(review) is dict and (review.get("apiVersion"), review.get("kind"))
    if envelope != (VERSION, "AdmissionReview"):
        raise Error(f"the body is not an AdmissionReview of {VERSION}")
    sent = review.get("request")
    if type(sent) is not dict or not text_at(sent, "uid"):
        raise Error("`request.uid` is not set")
    operation = sent.get("operation")
    if operation not in _OPERATIONS:
        raise Error(f"`request.operation` must be one of {', '.join(_OPERATIONS)}")
    new = _object(sent, "object") if operation in ("CREATE", "UPDATE") else None
    old = _object(sent, "oldObject") if operation == "UPDATE" else None
    return Request(sent["uid"], operation, text_at(sent, "subResource"), new, old, sent)


def response(
    request: Request,
    rejections: Sequence[Finding] = (),
    warnings: Sequence[Finding] = (),
    patch: Sequence[Json] = (),
) -> bytes:
    answer: Json = {"uid": request.uid, "allowed": not rejections}
    if rejections:
        message = "\n".join(_explained(rejections))
        answer["status"] = {"code": 403, "reason": "Forbidden", "message": message}
    elif patch:
        encoded = base64.b64encode(orjson.dumps(patch)).decode()
        answer |= {"patchType": "JSONPatch", "patch": encoded}
    if warnings:
        answer["warnings"] = [*map(_warning, warnings[:MOST_FINDINGS]), *_rest(warnings)]
    return orjson.dumps({"apiVersion": VERSION, "kind": "AdmissionReview", "response": answer})


def record(request: Request, decision: str, findings: Sequence[Finding]) -> Json:
    """For the log. It names the object and the rules, and holds none of the object's values."""
    metadata = dig(request.new, ("metadata",)) or {}
    fields: dict[str, Any] = {
        "uid": request.uid,
        "user": dig(request.sent, ("userInfo", "username")),
        "operation": request.operation,
        "kind": dig(request.new, ("kind",)),
        "subresource": request.subresource,
        "namespace": metadata.get("namespace"),
        "name": metadata.get("name") or metadata.get("generateName"),
    }
    return {
        "decision": decision,
        **{key: text[:_LONGEST_LINE] for key, text in fields.items() if text and type(text) is str},
        "dryRun": request.sent.get("dryRun") is True,
        "rules": sorted({each.rule for each in findings}),
    }


def _object(sent: Json, key: str) -> Json:
    item = sent.get(key)
    if (
        type(item) is not dict
        or not text_at(item, "kind")
        or type(item.get("metadata")) is not dict
    ):
        raise Error(f"`request.{key}` must be an object with `kind` and `metadata`")
    metadata = item["metadata"]
    # A request about a Namespace has that as its own namespace.
    if not metadata.get("namespace") and item["kind"] != "Namespace" and text_at(sent, "namespace"):
        metadata["namespace"] = sent["namespace"]
    return item


def _explained(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings[:MOST_FINDINGS]:
        yield _line(f"[{finding.rule}] {finding.message}")
        if finding.path:
            yield _line(f"  at: {finding.path}")
        yield from (_line(f"  because: {text}") for text in finding.because[:MOST_FINDINGS])
        yield from (_line(f"  help: {text}") for text in (finding.help or "").splitlines())
    yield from _rest(findings)


def _warning(finding: Finding) -> str:
    message = finding.message.removeprefix(UNMADE)
    effect = "denied" if message == finding.message else "mutated"
    audited = f"would be {effect}: " if finding.outcome == "reject" else ""
    advice = f" ({finding.help.splitlines()[0]})" if finding.help else ""
    return _line(f"{audited}[{finding.rule}] {message}{advice}")


def _rest(findings: Sequence[Finding]) -> list[str]:
    more = len(findings) - MOST_FINDINGS
    return [f"and {more:,} more"] if more > 0 else []


def _line(text: str) -> str:
    """It reaches a terminal, and the API server drops a warning with a control character."""
    return printable(shortened(text, _LONGEST_LINE))
