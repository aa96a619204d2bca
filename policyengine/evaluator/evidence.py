"""Turns a failed requirement into a finding: its place, and why it failed."""

from __future__ import annotations

from typing import Any

from policyengine.base.english import shortened
from policyengine.base.errors import BadValue, Error, MissingContext
from policyengine.base.json_paths import Path, ShapeError, dig, pointer
from policyengine.base.quantity import Quantity
from policyengine.evaluator.patches import Patched
from policyengine.evaluator.results import Finding
from policyengine.facts.origins import Located, Locator, Origin
from policyengine.facts.subject import Subject
from policyengine.language.runtime.operations import HIDDEN
from policyengine.language.runtime.program import Failure, Rule
from policyengine.language.runtime.values import show

UNREADABLE = "unreadable"
_LONGEST_VALUE = 120


class FindingBuilder:
    def __init__(self, subject: Subject, patched: Patched) -> None:
        self._subject = subject
        self._patched = patched
        self.locator = Locator(subject, patched.data)

    def finding(self, rule: Rule, failure: Failure, outcome: str) -> Finding:
        locate = self.locator.locate
        compared = [locate(trail) for _, _, trail in failure.evidence]
        loops = [locate(trail) for trail in failure.loops]
        stated = [locate(failure.at)] if failure.at else []
        if failure.because is None:
            pairs = zip(failure.evidence, compared, strict=True)
            because = [
                self._sentence(text, value, at)
                for (text, value, _), at in pairs
                if text and self._is_telling(value, at)
            ]
        else:
            because = _lines(failure.because)
        because += _unmentioned([*stated, *loops, *compared], because)
        exact = [at for at in compared if at.exact]
        # A value that is written beats one that is not, and both beat what merely holds one.
        candidates = [
            *stated,
            *(at for at in exact if self._is_written(at)),
            *exact,
            *loops,
            *compared,
        ]
        place = next((at for at in candidates if at.origin.path is not None), Located(Origin(None)))
        finding = Finding(
            rule.name,
            outcome,
            show(failure.message),
            "\n".join(_lines(failure.help)) or None,
            tuple(dict.fromkeys(because)),
            pack=rule.pack.name,
            container=next((at.container for at in (place, *loops) if at.container), None),
            offending=self._offending(failure, compared, place),
        )
        return self.placed(finding, place.origin.path, place.origin.on_key)

    def failure(self, rule: Rule | None, error: Exception) -> Finding:
        """For a rule that could not be evaluated."""
        name, pack = (rule.name, rule.pack.name) if rule else (UNREADABLE, "")
        why = reason(error, self._subject)
        message, hint, path = f"rule `{name}` could not be evaluated: {why}", None, None
        if isinstance(error, ShapeError):
            message, path = str(error), error.path
        elif isinstance(error, Error):
            supply = "supply it with --nodes, --context or the configuration, or --ignore the rule"
            hint = error.help or (supply if isinstance(error, MissingContext) else None)
        return self.placed(Finding(name, "reject", message, hint, pack=pack, failed=True), path)

    def placed(self, finding: Finding, path: Path | None, on_key: bool = False) -> Finding:
        path = () if path is None else self._patched.as_written(path)
        finding = finding._replace(path=pointer(path))
        at = self._subject.written.position(path or ("metadata", "name"), on_key)
        if at is None:
            return finding
        return finding._replace(line=at.line, column=at.column, width=at.width, excerpt=at.excerpt)

    def _offending(self, failure: Failure, compared: list[Located], place: Located) -> str:
        """The written values that were compared, or failing those the computed amounts."""
        pairs = zip(failure.evidence, compared, strict=True)
        plain = [(value, at) for (_, value, _), at in pairs if not hasattr(value, "origin")]
        # What it is compared with decides how often a value turns up, and whether its name does.
        own = [(value, at) for value, at in plain if at.origin.path != ("metadata", "name")]
        values = [value for value, at in own if at.exact and self._is_written(at)]
        if not values and place.origin.path and not self._subject.confidential:
            held = dig(self._patched.data, place.origin.path)
            values = [held] if isinstance(held, str | int | float) else []
        values = values or [value for value, _ in plain if isinstance(value, Quantity)]
        return ", ".join(sorted(set(map(canonical, values))))

    def _is_written(self, at: Located) -> bool:
        return bool(at.origin.path) and self._patched.has(at.origin.path or ())

    def _is_telling(self, value: Any, at: Located) -> bool:
        """A computed flag, or the mere presence of a record, only repeats the condition."""
        if isinstance(value, bool):
            return at.exact and (self._is_written(at) or at.other_path is not None)
        return not hasattr(value, "origin")

    def _sentence(self, text: str, value: Any, at: Located) -> str:
        source = at.origin.note
        if source is None and value is not None and at.exact and self._is_written(at):
            path = self._patched.as_written(at.origin.path or ())
            now = dig(self._patched.data, at.origin.path or ())
            if self._patched.patch and dig(self._subject.written.data, path) != now:
                source = "set by a mutation"
            elif position := self._subject.written.position(path):
                source = f"line {position.line}"
        if at.other is not None:
            source = ", ".join(filter(None, [source, "in {}, {}".format(*_whereabouts(at))]))
        shown = shortened(_shown(value), _LONGEST_VALUE)
        return f"{at.label or text} is {shown}" + (f" ({source})" if source else "")


def _whereabouts(at: Located) -> tuple[str, str]:
    """The other object that a value is in, and the place."""
    other = at.other
    assert other is not None
    name = "/".join(filter(None, (other.namespace, other.name)))
    position = other.position(at.other_path) if at.other_path else None
    place = f"{other.file}:{position.line if position else other.line}" if other.file else "no file"
    return f"{other.kind} {name}", place


def _unmentioned(located: list[Located], because: list[str]) -> list[str]:
    """Where each other object is written, unless the explanation has said so."""
    others = {id(at.other): _whereabouts(at) for at in located if at.other and at.other.file}
    return [
        f"{title} is at {place}"
        for title, place in others.values()
        if not any(f"in {title}, " in line for line in because)
    ]


def reason(error: Exception, subject: Subject | None = None) -> str:
    if isinstance(error, BadValue) and subject and subject.confidential:
        return "it could not use a value, which is not shown for a Secret"
    if isinstance(error, Error):
        return error.message
    if isinstance(error, ShapeError):
        return str(error)
    if isinstance(error, ZeroDivisionError):
        return "it divided by zero"
    return f"it met a value that it did not expect ({type(error).__name__})"


def canonical(value: Any) -> str:
    """The same text for values that differ only in the order of their keys or items."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(sorted(f"{k!r}: {canonical(item)}" for k, item in value.items())) + "}"
        )
    if type(value) in (list, tuple):
        return f"[{', '.join(sorted(map(canonical, value)))}]"
    return repr(value.nano) if isinstance(value, Quantity) else _shown(value)


def _shown(value: Any) -> str:
    """As a rule would spell it."""
    if type(value) in (list, tuple) and value:
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, dict) and "kind" in value and (name := dig(value, ("metadata", "name"))):
        return f"{value['kind']} {name}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_shown(item)}" for key, item in value.items()) + "}"
    return f'"{value}"' if type(value) is str and value is not HIDDEN else show(value)


def _lines(remark: str | list[str] | None) -> list[str]:
    return [line for line in ([remark] if isinstance(remark, str) else remark or ()) if line]
