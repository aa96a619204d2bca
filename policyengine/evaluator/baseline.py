"""Baselines of known findings, and the identities that let a finding be recognised again."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.files import read_text, replace_file
from policyengine.evaluator.results import Excepted, Finding, IfSetAside, Report, Result
from policyengine.manifests.inputs.paths import STDIN
from policyengine.manifests.rendered_names import rendered_source

VERSION = 2
_REASON = "in the baseline"
_GRAVITY = ("note", "warn", "mutate", "reject")
_ANY = ""
"""As the outcome and the value of an entry of version 1, which recorded neither."""


class Identity(NamedTuple):
    """Two findings with the same identity are one finding, seen in two runs."""

    file: str
    object: str
    rule: str
    field: str
    outcome: str
    value: str
    """A digest of the values at fault."""


class Baseline:
    def __init__(self, path: str) -> None:
        self.root = os.path.dirname(path) or "."
        self.known = _read(path)

    def take(self, result: Result, used: Counter[Identity], finding: Finding) -> bool:
        """Whether an entry covers the finding, which uses it up. A graver one covers a milder."""
        key = identity(result, finding, self.root)
        graver = _GRAVITY[_GRAVITY.index(key.outcome) :]
        fitting = *(key._replace(outcome=o) for o in graver), key._replace(outcome=_ANY, value=_ANY)
        if entry := next((each for each in fitting if used[each] < self.known[each]), None):
            used[entry] += 1
        return entry is not None


def relative(file: str | None, root: str) -> str:
    if file is None or file.startswith("<"):
        return file or ""
    return os.path.relpath(file, root).replace(os.sep, "/")


def identity(result: Result, finding: Finding, root: str) -> Identity:
    name = "/".join(filter(None, (result.kind, result.namespace, result.name)))
    field = "/".join("*" if step.isdigit() else step for step in finding.path.split("/"))
    place = f"{field} ({finding.container})" if finding.container else field
    rule = f"{finding.pack}/{finding.rule}"
    value = _digest(finding.offending)[:16]
    return Identity(relative(result.file, root), name, rule, place, finding.outcome, value)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def fingerprinted(
    results: Iterable[Result], root: str = ".", excepted: bool = False
) -> Iterator[tuple[Result, Finding | Excepted, str]]:
    """Every finding, with a fingerprint that no other in the run has. Its value is left out."""
    seen: Counter[tuple[str, ...]] = Counter()
    for result in results:
        listed: list[Finding | Excepted] = list(result.findings)
        listed += result.excepted if excepted else ()
        for each in listed:
            key = identity(result, each.finding if isinstance(each, Excepted) else each, root)[:4]
            seen[key] += 1
            yield result, each, _digest((*key, seen[key]))[:32]


def all_findings(result: Result) -> list[Finding]:
    """With those that its refusals hide."""
    return [*result.findings, *(result.if_set_aside or IfSetAside()).findings]


def set_aside(result: Result, is_known: Callable[[Finding], bool], reason: str) -> Result:
    """Moves known findings to `excepted`, and brings out those that they hid."""
    new, excepted = list[Finding](), list(result.excepted)

    def sort_out(findings: Iterable[Finding]) -> None:
        for finding in findings:
            if not finding.failed and is_known(finding):
                excepted.append(Excepted(finding, reason))
            else:
                new.append(finding)

    sort_out(result.findings)
    more = result.if_set_aside
    if more and set(more.refusals).isdisjoint(new):
        sort_out(more.findings)
        result = result._replace(
            not_evaluated=tuple(dict.fromkeys((*result.not_evaluated, *more.not_evaluated))),
            if_set_aside=IfSetAside(mutated=more.mutated),
        )
    if not any(finding.outcome == "mutate" for finding in new):
        result = result._replace(patch=[], object=None)
    elif more and more.mutated:
        result = result._replace(patch=more.mutated[0], object=more.mutated[1])
    return result._replace(findings=new, excepted=excepted)


def write_baseline(report: Report, path: str) -> int:
    """Records the findings of a run, known ones included, and gives their number."""
    if report.errors:
        raise Error("the baseline was not written, since the run had errors", path)
    root = os.path.dirname(path) or "."
    known = Counter(
        identity(result, finding, root)
        for result in report.results
        for finding in all_findings(result)
        + [e.finding for e in result.excepted if e.reason == _REASON]
        if not finding.failed
    )
    entries = (
        "  " + json.dumps(key._asdict() | {"count": count}) for key, count in sorted(known.items())
    )
    body = ",\n".join(entries)
    if os.path.exists(path) and os.path.getsize(path):
        _read(path)  # Anything but a baseline is not overwritten.
    with open(path, "ab"):
        replace_file(path, f'{{"version": {VERSION}, "findings": [\n{body}\n]}}\n'.encode())
    return known.total()


def apply_baseline(report: Report, path: str, wide: bool = False) -> Report:
    """A `wide` run, of whole directories, also speaks for the files that have been deleted."""
    baseline, used = Baseline(path), Counter[Identity]()
    results = [
        set_aside(each, partial(baseline.take, each, used), _REASON) if each.findings else each
        for each in report.results
    ]
    # What `--since` has set aside already does still occur.
    for result in report.results:
        for each in result.excepted:
            if not (each.configured or each.annotated):
                baseline.take(result, used, each.finding)
    checked = {relative(file, baseline.root) for file in {result.file for result in results}}
    warnings = list(report.warnings)
    unused = baseline.known - used
    checked.update(key.file for key in unused if wide and _is_gone(key.file, baseline.root))
    if gone := sum(count for key, count in unused.items() if key.file in checked):
        message = f"{gone:,} of its findings did not occur"
        warnings.append(
            Error(message, path, help="if they are mended, drop them with --write-baseline")
        )
    return report._replace(results=results, warnings=warnings)


def _is_gone(file: str, root: str) -> bool:
    is_path = file and file != STDIN
    return bool(is_path) and not os.path.exists(os.path.join(root, rendered_source(file) or file))


def _read(path: str) -> Counter[Identity]:
    hint = "write one with --write-baseline"
    try:
        data = json.loads(read_text(path))
        if data["version"] not in (1, VERSION):
            raise Error(f"this release reads baselines up to version {VERSION} only", path)
        unrecorded = {"outcome": _ANY, "value": _ANY} if data["version"] == 1 else {}
        known: Counter[Identity] = Counter()
        for entry in data["findings"]:
            fields = entry | unrecorded
            known[Identity._make(fields[key] for key in Identity._fields)] += int(entry["count"])
    except json.JSONDecodeError as error:
        raise Error("this is not valid JSON", path, error.lineno, error.colno, hint) from None
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise Error("this is not a baseline", path, help=hint) from None
    return known
