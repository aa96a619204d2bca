"""Findings and errors for people: the place, the source line, why, and what to do."""

from __future__ import annotations

from collections.abc import Iterator

from policyengine.base.english import plural
from policyengine.base.errors import Error, location
from policyengine.evaluator.results import Finding, Report, Result
from policyengine.manifests.rendered_names import rendered_source
from policyengine.manifests.rendered_origins import Origins
from policyengine.reports.gaps import Gaps
from policyengine.reports.terminal import Style, columns, printable

_COLOURS = {"error": "red", "reject": "red", "mutate": "magenta", "warn": "yellow", "note": "cyan"}


def report_lines(report: Report, style: Style, verbose: bool = False) -> Iterator[str]:
    """Everything but the errors, which go to standard error."""
    origins = Origins()
    for result in report.results:
        if result.findings:
            yield from result_lines(result, style, origins)
    gaps = Gaps(report)
    if verbose:
        yield from (printable(f"skipped {each.file}: {each.reason}") for each in report.skipped)
        for result in report.results:
            for finding, reason, *_ in result.excepted:
                yield printable(
                    f"excepted {finding.rule} at {result.file}:{finding.line}: {reason}"
                )
        yield from (printable(f"not evaluated: {rule}: {reason}") for rule, reason in gaps.entries)
    yield from gaps.lines(style)
    yield summary_line(report, style, gaps)


def result_lines(result: Result, style: Style, origins: Origins | None = None) -> Iterator[str]:
    about = _about(result, origins or Origins())
    for finding in result.findings:
        if not finding.failed:
            yield from _finding_lines(result, finding, about, style)
            yield ""
    if result.patch:
        import json

        yield style("bold", printable(f"JSON Patch for {title(result)}:"))
        yield from (f"  {printable(json.dumps(step, ensure_ascii=False))}" for step in result.patch)
        yield ""


def error_lines(error: Error, style: Style, label: str = "error") -> Iterator[str]:
    yield style(_COLOURS[label], label) + style("bold", f": {printable(error.message)}")
    yield from _details(error.file, error, "", label, style)


def title(result: Result) -> str:
    name = "/".join(filter(None, (result.namespace, result.name)))
    return f"{result.kind} {name}".strip()


def notes_of(at: Finding | Error) -> list[tuple[str, str]]:
    """The lines that follow its message, each with its label."""
    because = [("because", line) for line in (at.because if isinstance(at, Finding) else ())]
    return because + [("help", line) for line in (at.help or "").splitlines()]


def summary_line(report: Report, style: Style, gaps: Gaps | None = None) -> str:
    gaps = gaps or Gaps(report)
    summary = report.summary
    findings = [finding.outcome for result in report.results for finding in result.findings]
    decisions = ("reject", "rejected"), ("mutate", "mutated"), ("admit", "admitted")
    parts = [f"{summary[key]:,} {word}" for key, word in decisions if summary[key]]
    if gaps.in_part:
        parts[-1] += f" ({printable(gaps.in_part)})"
    counts = (findings.count("warn"), "warning"), (findings.count("note"), "note")
    parts += [plural(n, noun) for n, noun in (*counts, (summary["errors"], "error")) if n]
    if excepted := sum(len(result.excepted) for result in report.results):
        parts.append(f"{excepted:,} excepted")
    if summary["skipped"]:
        parts.append(f"{summary['skipped']:,} skipped")
    status = report.exit_status
    line = style("red" if status else "green", ", ".join(parts) or "nothing to check")
    if gaps.of_run:
        line += style("dim", f"; not evaluated: {printable(gaps.of_run)}")
    return line


def _about(result: Result, origins: Origins) -> str:
    about = title(result)
    if result.template and not rendered_source(result.file or ""):
        about += f", from {result.template}"
    elif written := origins.of(result.file, result.kind, result.name):
        about += f", from {written}"
    if result.cluster:
        about += f", in cluster {result.cluster}"
    return about


def _finding_lines(result: Result, finding: Finding, about: str, style: Style) -> Iterator[str]:
    label = style(_COLOURS[finding.outcome], f"{finding.outcome}[{finding.rule}]")
    yield label + style("bold", f": {printable(finding.message)}")
    yield from _details(result.file, finding, f" ({about})", finding.outcome, style)


def _details(
    file: str | None, at: Finding | Error, about: str, severity: str, style: Style
) -> Iterator[str]:
    margin = " " * len(str(at.line or ""))
    place = location(file, at.line, at.column)
    if place or about:
        yield f"{margin}{style('blue', '-->')} {printable(place + about).strip()}"
    if at.excerpt is not None and at.column is not None:
        excerpt, start = at.excerpt.replace("\t", " "), at.column - 1
        before, marked = printable(excerpt[:start]), printable(excerpt[start : start + at.width])
        carets = style(_COLOURS[severity], "^" * max(1, columns(marked)))
        yield f"{style('blue', f'{at.line} |')} {printable(excerpt).rstrip()}"
        yield f"{margin} {style('blue', '|')} {' ' * columns(before)}{carets}"
    for label, note in notes_of(at):
        yield f"{margin} {style('blue', '=')} {style('bold', label)}: {printable(note)}"
