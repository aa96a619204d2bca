"""An open file of manifests: what `check` makes of it, in the protocol's terms."""

import os
import re
from collections.abc import Iterator

from lsprotocol import types as lsp

from policyengine.base.english import listed, plural
from policyengine.base.errors import Error, flatten
from policyengine.evaluator.results import Finding, Report, Result, RoleResult
from policyengine.manifests.edit.rewrite import Change, Rewrite
from policyengine.manifests.inputs.non_manifests import mentions_object
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.reader import find_kinds
from policyengine.manifests.rendered_names import rendered_source
from policyengine.reports.terminal import printable, table
from policyengine.reports.text import title
from policyengine.servers.lsp.buffer import SOURCE, Buffer, explained
from policyengine.servers.lsp.text import Text

_SEVERITIES = {
    "reject": lsp.DiagnosticSeverity.Error,
    "mutate": lsp.DiagnosticSeverity.Warning,
    "warn": lsp.DiagnosticSeverity.Warning,
    "note": lsp.DiagnosticSeverity.Information,
}
_SEPARATOR = re.compile(r"---(\s|$)")
_SIDES = ("requests", "limits")


class ManifestFile(Buffer):
    _judged: Text | None = None
    _report: Report

    def diagnostics(self) -> list[lsp.Diagnostic]:
        self._judged = None  # Other files may have changed.
        report = self._current()
        # An error elsewhere bears on this file only if there is something in it to judge.
        judged = mentions_object(self.text.plain)
        found = [self._error(e) for e in report.input_errors if judged or self._is_own(e.file)]
        for warning in report.warnings:
            if self._is_own(warning.file):
                found.append(self._error(warning))
                found[-1].severity = lsp.DiagnosticSeverity.Warning
        clusters: dict[tuple[int | None, str, Finding], list[Result]] = {}
        for result in report.results:
            for finding in result.findings:
                clusters.setdefault((result.line, _rendered(result), finding), []).append(result)
        return found + [self._finding(key[2], results) for key, results in clusters.items()]

    def hover(self, position: lsp.Position) -> tuple[str, str, lsp.Range | None] | None:
        results = self._objects_at(position.line, position.line)
        lines = [line for each in results if each.qos_class for line in (*_summary(each), "")]
        return ("\n".join(lines[:-1]), "", None) if lines else None

    def fixes(self, within: lsp.Range) -> Iterator[lsp.CodeAction]:
        """An object's mutations build on each other, so one action makes them all."""
        for each in self._objects_at(within.start.line, within.end.line):
            if not (each.patch and self._is_own(each.file)):
                continue
            change = Change(
                each.line, each.kind, each.namespace, each.name, each.patch, each.object
            )
            rewrite = Rewrite(self.path, self._content(), [change])
            if not rewrite.fixed or _meets_a_secret(rewrite):
                continue
            mutations = [finding for finding in each.findings if finding.outcome == "mutate"]
            what = mutations[0].rule if len(mutations) == 1 else plural(len(mutations), "mutation")
            yield lsp.CodeAction(
                printable(f"Apply {what} to {_about(each)}"),
                lsp.CodeActionKind.QuickFix,
                [self._finding(finding, [each]) for finding in mutations],
                is_preferred=True,
                edit=lsp.WorkspaceEdit({self.uri: self.text.edits(rewrite.content.decode())}),
            )

    def _finding(self, finding: Finding, results: list[Result]) -> lsp.Diagnostic:
        message, result = finding.message, results[0]
        if names := list(dict.fromkeys(each.cluster for each in results if each.cluster)):
            message += f" (in {listed(names)})"
        if self._is_own(result.file):
            at = self.text.marked(finding.line or result.line, finding.column, finding.width)
        else:
            at, message = self.text.marked(result.line), f"{_rendered(result)}: {message}"
        message = explained(message, finding)
        return lsp.Diagnostic(
            at, message, _SEVERITIES[finding.outcome], finding.rule, source=SOURCE
        )

    def _objects_at(self, first: int, last: int) -> list[Result]:
        """Those whose text meets these lines, which count from 0."""
        results = [each for each in self._current().results if each.line]
        cuts = {n for n, line in enumerate(self.text.lines) if _SEPARATOR.match(line)}
        starts = {(each.line or 1) - 1 for each in results}
        start = max((n for n in cuts | starts if n <= first), default=-1)
        # Between a separator and an object are only its comments and its first fields.
        following = min((n for n in cuts | starts if n > start), default=last)
        last = last if start in starts else max(last, following)
        return [each for each in results if start <= (each.line or 1) - 1 <= last]

    def _current(self) -> Report:
        if self._judged is not self.text:
            files = (f for f in (*self._open.values(), self) if isinstance(f, ManifestFile))
            try:
                report = self.project.check(self.path, {f.path: f._content() for f in files})
            except Error as error:
                report = Report([], [], [self._unchecked(each) for each in flatten(error)])
            self._judged, self._report = self.text, report._replace(results=[*self._own(report)])
        return self._report

    def _own(self, report: Report) -> Iterator[Result]:
        """Those of this file, and those rendered from it, each with a line of this file or none."""
        for each in report.results:
            if self._is_own(each.file):
                yield each
            elif self._is_own(rendered_source(each.file or "")):
                yield each._replace(line=None)
            elif self._is_own(self.project.origins.of(each.file, each.kind, each.name)):
                written = find_kinds(Piece.of(self._content(), self.path, ""), [each.kind])
                # An overlay may have added to the name.
                named = (m for m in written if m.name and m.name in (each.name or ""))
                found = max(named, key=lambda m: len(m.name or ""), default=None)
                yield each._replace(line=found.line if found else None)

    def _content(self) -> bytes:
        return self.text.written.encode()

    def _unchecked(self, error: Error) -> Error:
        if self._is_own(error.file):
            return error
        place = Error(error.message, error.file and os.path.relpath(error.file), error.line)
        return Error(f"not checked: {place}", help=error.help)


def _meets_a_secret(rewrite: Rewrite) -> bool:
    """An edit is sent as whole lines, so it could repeat a value that shares one."""
    text = f"{rewrite.before}\n"
    lines = [(text.rfind("\n", 0, a) + 1, text.find("\n", b - 1)) for a, b, _ in rewrite.splices]
    return any(a < last and first < b for a, b in rewrite.secrets for first, last in lines)


def _rendered(result: Result) -> str:
    """Its title, and what it was rendered by, if it was."""
    source = rendered_source(result.file or "")
    return title(result) + (f", as the saved {source} renders it" if source else "")


def _about(result: Result) -> str:
    return _rendered(result) + (f", in cluster {result.cluster}" if result.cluster else "")


def _summary(result: Result) -> Iterator[str]:
    yield printable(f"{_about(result)}: {result.decision}")
    for role in result.roles or [RoleResult("", 1, result.qos_class, result.resources)]:
        yield printable(f"QoS class{role.name and f' of {role.name}'}: {role.qos_class}")
        rows = [["", "resource", "request", "limit"]]
        for container, sides in (role.resources or {}).items():
            names = sorted({name for side in _SIDES for name in sides.get(side, {})})
            for index, name in enumerate(names):
                amounts = (sides.get(side, {}).get(name, "none") for side in _SIDES)
                rows.append(["" if index else container, name, *amounts])
            rows += [] if names else [[container, "none", "", ""]]
        yield from table(rows)
    for reason in dict.fromkeys(each.reason for each in result.not_evaluated):
        yield printable(f"not evaluated: {reason}")
