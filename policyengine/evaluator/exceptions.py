"""Exceptions to rules, from the configuration and from an object's annotations."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from policyengine.base.errors import Error, Problem, did_you_mean
from policyengine.base.json_paths import Path, dig
from policyengine.evaluator.packs import is_builtin
from policyengine.evaluator.results import Excepted, Finding, Result
from policyengine.evaluator.selection import Selected, check_names, names_of
from policyengine.evaluator.settings.config import Config, ExceptionEntry
from policyengine.facts.properties import API_SERVER, ENFORCED
from policyengine.facts.subject import Subject
from policyengine.language.runtime.program import Pack, Rule
from policyengine.manifests.inputs.walk import Patterns
from policyengine.manifests.rendered_names import rendered_source
from policyengine.model.selectors import from_text, selects

PREFIX = "except.policyengine/"
EXCEPTION_RULE = "exception"
_DATED = "write it like `until 2027-03-31: the reason`"


class ApplicableException(NamedTuple):
    """An exception that applies to the object at hand."""

    rules: tuple[str, ...]
    container: str | None
    reason: str
    origin: int | Path
    """Its place among the configured exceptions, or its annotation."""


class ObjectExceptions:
    """The exceptions that apply to one object, and the findings that they have set aside."""

    def __init__(self, applicable: list[ApplicableException], problems: list[Problem]):
        self._applicable = applicable
        self._problems = problems
        self.excepted: dict[Finding, Excepted] = {}
        self._used: set[int | Path] = set()

    def concern(self, rule: Rule) -> bool:
        names = set(names_of(rule))
        return any(not names.isdisjoint(exception.rules) for exception in self._applicable)

    def cover(self, rule: Rule, finding: Finding) -> bool:
        names = set(names_of(rule))
        covering = [
            exception
            for exception in self._applicable
            if not names.isdisjoint(exception.rules)
            and _fits(finding.container, exception.container)
        ]
        self._used.update(exception.origin for exception in covering)
        if covering:
            configured = tuple(w.origin for w in covering if isinstance(w.origin, int))
            self.excepted[finding] = Excepted(
                finding, covering[0].reason, configured, not configured
            )
        return bool(covering)

    def problems(self, evaluated: Iterable[Rule]) -> Iterator[Problem]:
        yield from self._problems
        ran = {rule.name for rule in evaluated}
        for exception in self._applicable:
            origin, rule = exception.origin, exception.rules[0].rpartition("/")[2]
            if isinstance(origin, tuple) and origin not in self._used and rule in ran:
                yield Problem(
                    origin, f"this exception is unused: `{rule}` finds nothing here", "remove it"
                )


class Exceptions:
    """All the configured exceptions. `of` adds an object's annotations to those that select it."""

    def __init__(self, config: Config, packs: Callable[[], Sequence[Pack]]) -> None:
        self._config = config
        self._packs = packs
        if isinstance(listed := config.annotation_exceptions, tuple) and listed:
            places: dict[str, Path] = {n: ("annotationExceptions", i) for i, n in enumerate(listed)}
            check_names(packs(), config, places)
        self._paths = {
            index: Patterns([entry.path], config.root)
            for index, entry in enumerate(config.exceptions)
            if entry.path is not None
        }

    def of(self, subject: Subject) -> ObjectExceptions | None:
        entries = self._config.exceptions
        applicable = [
            ApplicableException(each.rules, each.container, each.reason, index)
            for index in (self._candidates(subject) if entries else ())
            if not _has_passed((each := entries[index]).expires)
            and self._selects(index, each, subject)
        ]
        problems: list[Problem] = []
        for path, reason in _annotations(subject):
            read = self._read(path, reason, subject)
            if isinstance(read, Problem):
                problems.append(read)
            else:
                applicable.append(read)
        return ObjectExceptions(applicable, problems) if applicable or problems else None

    def unused(self, results: Iterable[Result], selected: Iterable[Selected]) -> list[Error]:
        """The configured exceptions, to rules that ran, that no finding needed."""
        if not self._config.exceptions:
            return []
        used = {
            index for result in results for each in result.excepted for index in each.configured
        }
        ran = {name for each in selected for name in names_of(each.rule)}
        return [
            self._config.error(
                ("exceptions", index), "this exception matched no finding", "remove it"
            )
            for index, each in enumerate(self._config.exceptions)
            if index not in used
            and not ran.isdisjoint(each.rules)
            and not _has_passed(each.expires)
        ]

    def expired(self) -> list[Error]:
        return [
            self._config.error(("exceptions", index, "expires"), *_expiry(each.expires))
            for index, each in enumerate(self._config.exceptions)
            if _has_passed(each.expires)
        ]

    def _read(self, path: Path, reason: object, subject: Subject) -> ApplicableException | Problem:
        """What an annotation asks for, or why it does not count."""
        name, _, container = str(path[-1]).removeprefix(PREFIX).partition(".")
        if self._config.annotation_exceptions is False:
            hint = "add it to `exceptions` in the configuration"
            return Problem(path, "the configuration forbids exceptions by annotation", hint)
        if name not in self._by_id:
            return Problem(path, f"there is no rule `{name}`", did_you_mean(name, self._by_id))
        # A team's rule may have the id of a built-in one.
        rules = tuple(f"{r.pack.name}/{name}" for r in self._by_id[name] if self._may_waive(r))
        if not rules:
            hint = (
                "add it to `exceptions` in the configuration, or the rule to `annotationExceptions`"
            )
            return Problem(path, f"an annotation cannot waive `{name}`", hint)
        text = reason.strip() if isinstance(reason, str) else ""
        if until := re.match(r"(?i)until (\d[\d/.-]*)\W*", text):
            from policyengine.schema.syntax import is_date

            if not is_date(until[1]):
                return Problem(path, "this exception's date is not valid", _DATED)
            if _has_passed(until[1]):
                return Problem(path, *_expiry(until[1]))
        if not text[until.end() if until else 0 :]:
            hint = "write the reason as the annotation's value"
            return Problem(path, "an exception without a reason does not count", hint)
        return ApplicableException(rules, container or None, subject.conceal(reason), path)

    @cached_property
    def _by_id(self) -> dict[str, list[Rule]]:
        rules: dict[str, list[Rule]] = {}
        for rule in (rule for pack in self._packs() for rule in pack.rules):
            rules.setdefault(rule.name, []).append(rule)
        return rules

    def _may_waive(self, rule: Rule) -> bool:
        """Whoever writes a manifest may decline advice, but not what others have decided."""
        listed = self._config.annotation_exceptions
        if isinstance(listed, bool):
            return listed
        advice = is_builtin(rule.pack) and rule.properties.isdisjoint((API_SERVER, ENFORCED))
        return advice or not set(listed).isdisjoint(names_of(rule))

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        """Each entry under the rarest word that it demands of an object, or else under ""."""
        demanded = [
            [
                word
                for word in (each.name, each.namespace, *(each.path or "").split("/"))
                if word and re.fullmatch(r"[\w.:-]*\w", word)
            ]
            for each in self._config.exceptions
        ]
        uses = Counter(word for words in demanded for word in words)
        entries: dict[str, list[int]] = {}
        for index, words in enumerate(demanded):
            entries.setdefault(min(words, key=uses.__getitem__, default=""), []).append(index)
        return entries

    def _candidates(self, subject: Subject) -> list[int]:
        """The entries that may select it, so that thousands of them cost no more than a few."""
        words = {"", subject.written.name or "", _namespace(subject)}
        if self._paths:
            words.update(word for file in self._files(subject) for word in file.split(os.sep))
        return sorted(index for word in words for index in self._by_word.get(word, ()))

    def _selects(self, index: int, entry: ExceptionEntry, subject: Subject) -> bool:
        manifest = subject.written
        if not (
            _fits(manifest.kind, entry.kind)
            and _fits(manifest.name, entry.name)
            and _fits(_namespace(subject), entry.namespace)
        ):
            return False
        if entry.selector and not _is_labelled(subject, entry.selector):
            return False
        patterns = self._paths.get(index)
        return patterns is None or any(map(patterns.verdict, self._files(subject)))

    def _files(self, subject: Subject) -> list[str]:
        """The absolute paths that an entry's `path` is matched against."""
        manifest = subject.written
        file = manifest.file and (rendered_source(manifest.file) or manifest.file)
        # Helm's name for a template is not relative to anything, so it is matched as it is.
        template = manifest.template and os.path.join(self._config.root, manifest.template)
        return [os.path.abspath(each) for each in (file, template) if each]


def _namespace(subject: Subject) -> str:
    return subject.written.namespace or subject.context.settings.namespace


def _fits(name: str | None, pattern: str | None) -> bool:
    if pattern is None:
        return True
    from fnmatch import fnmatchcase

    return name is not None and fnmatchcase(name, pattern)


def _has_passed(day: str | None) -> bool:
    """In UTC, so that a laptop and CI agree."""
    return day is not None and day < time.strftime("%Y-%m-%d", time.gmtime())


def _expiry(day: str | None) -> tuple[str, str]:
    return f"this exception expired on {day}", "mend what it covered and remove it, or extend it"


def _is_labelled(subject: Subject, selector: str) -> bool:
    """The object's labels count, and for a key that it lacks, its pod's."""
    labels: dict[str, str] = {}
    for holder in subject.template or (), ():
        written = dig(subject.written.data, (*holder, "metadata", "labels"))
        labels |= written if isinstance(written, dict) else {}
    return selects(from_text(selector), labels)


def _annotations(subject: Subject) -> Iterator[tuple[Path, object]]:
    document = subject.written.document
    # Looking at the text saves building an object that no rule reads.
    if document is not None and PREFIX[:-1] not in document.text:
        return
    for holder in dict.fromkeys(((), subject.template or ())):
        path = (*holder, "metadata", "annotations")
        annotations = dig(subject.object, path)
        for key, value in annotations.items() if isinstance(annotations, dict) else ():
            if key.startswith(PREFIX):
                yield (*path, key), value
