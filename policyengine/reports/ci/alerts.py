"""Findings and errors as CI systems want them: each at a file of the repository."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from policyengine.base.errors import Error, location
from policyengine.base.files import repository_path
from policyengine.commands.rules import RuleInfo
from policyengine.evaluator.baseline import fingerprinted
from policyengine.evaluator.results import Excepted, Finding, Report, Result
from policyengine.manifests.inputs.walk import repository_root
from policyengine.manifests.rendered_names import charts_by_name, rendered_source, template_file
from policyengine.reports.statistics import ERROR
from policyengine.reports.terminal import printable
from policyengine.reports.text import notes_of, title

UNREADABLE = "unreadable"
CONFIGURATION = "configuration"
PSEUDO_RULES = {
    UNREADABLE: "Something could not be read, so it was not checked.",
    CONFIGURATION: "The configuration holds something that has no effect.",
}
"""For what no rule reported."""


class Place(NamedTuple):
    path: str | None
    """From the top of the repository, with slashes. Absolute for a file outside it."""
    line: int | None = None
    column: int | None = None
    end_column: int | None = None
    """Of the character after the last. Columns count code points from 1."""


class Alert(NamedTuple):
    rule: str
    outcome: str
    message: str
    """One printable line, which names the object."""
    notes: list[str]
    place: Place
    """Has a line only if that is a line of the file."""
    where: str
    """The place in words, with the line of rendered text if that is all there is."""
    fingerprint: str
    excepted: Excepted | None = None

    @property
    def text(self) -> str:
        return "\n".join([self.message, *self.notes])


class Alerts:
    def __init__(self, report: Report, rules: Sequence[RuleInfo]) -> None:
        self._report = report
        self.root = repository_root()
        self._uses = Counter(name for _, name in {(r.pack, r.id) for r in rules})
        self.source = cache(self._source)

    def __iter__(self) -> Iterator[Alert]:
        yield from self.of_run()
        for _, alert in self.of_findings():
            yield alert

    def rule_id(self, pack: str, name: str) -> str:
        return f"{pack}/{name}" if self._uses[name] > 1 else name

    def of_run(self) -> Iterator[Alert]:
        """Those that are about no object."""
        yield from self._of(self._report.input_errors, UNREADABLE, ERROR)
        yield from self._of(self._report.warnings, CONFIGURATION, "warn")

    def _of(self, errors: Sequence[Error], rule: str, outcome: str) -> Iterator[Alert]:
        seen: Counter[tuple[str | None, str]] = Counter()
        for error in errors:
            place, where, notes = self._locate(error.file, None, error)
            key = place.path, error.message
            seen[key] += 1
            digest = hashlib.sha256(ascii((*key, seen[key])).encode()).hexdigest()[:32]
            yield Alert(rule, outcome, printable(error.message), notes, place, where, digest)

    def of_findings(self, excepted_too: bool = False) -> Iterator[tuple[Result, Alert]]:
        for result, each, digest in fingerprinted(self._report.results, self.root, excepted_too):
            finding, excepted = (each.finding, each) if isinstance(each, Excepted) else (each, None)
            place, where, notes = self._locate(result.file, result.template, finding)
            rule = self.rule_id(finding.pack, finding.rule)
            outcome = ERROR if finding.failed else finding.outcome
            message = printable(f"{title(result)}: {finding.message}")
            yield result, Alert(rule, outcome, message, notes, place, where, digest, excepted)

    def _locate(
        self, file: str | None, template: str | None, at: Finding | Error
    ) -> tuple[Place, str, list[str]]:
        notes = [printable(f"{label}: {line}") for label, line in notes_of(at)]
        path, exact = self.source(file, template)
        if exact:
            place = Place(path, at.line, at.column, at.column and at.column + at.width)
            where = printable(location(path, at.line, at.column))
        else:
            place = Place(path)
            where = printable(location(file, at.line))
            notes.append(f"at: {where}")
        if template and not str(path).endswith(template.partition("/")[2]):
            notes.append(printable(f"template: {template}"))
        return place, where, notes

    def _source(self, file: str | None, template: str | None) -> tuple[str | None, bool]:
        """The file to point at, and whether the lines that were read are its own."""
        if file is None:
            return None, True
        if os.path.isfile(file):
            path = self._path(file)
            if not (template and os.path.isabs(path)):
                return path, True
        elif source := rendered_source(file):
            return self._path(source), False
        charts = self._charts.get(template.partition("/")[0], []) if template else []
        if template and len(charts) == 1:
            return self._path(template_file(charts[0], template)), False
        is_stream = file.startswith(("<", "/dev/"))
        return (file if is_stream else self._path(file)), True

    @cached_property
    def _charts(self) -> dict[str, list[str]]:
        return charts_by_name(self.root)

    def _path(self, file: str) -> str:
        # GitHub shows nothing for a path that goes through a symbolic link.
        return repository_path(file, self.root)
