"""`test`: runs the `test` blocks of rule files."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policyengine.base import bundled
from policyengine.base.errors import Error, did_you_mean, flatten
from policyengine.base.files import is_within
from policyengine.commands.resize import resize
from policyengine.evaluator import packs
from policyengine.evaluator.batches import Existing, check_pieces
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.expected import unmet
from policyengine.evaluator.results import Finding, Report
from policyengine.evaluator.selection import DEFAULT
from policyengine.evaluator.settings.config import Config
from policyengine.evaluator.settings.config_file import config_from
from policyengine.language.runtime.program import Pack, Test
from policyengine.manifests.from_python import Paths, as_paths
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.reader import piece_documents

BUILTIN_TESTS = os.path.join(bundled.RULES, "tests")
_UNEVALUATED = "unevaluated"


class TestResult(NamedTuple):
    """One test. It passed if it has no `problems`."""

    name: str
    file: str
    line: int
    problems: list[Error]
    findings: list[Finding]


class TestReport(NamedTuple):
    """What `run_tests` finds."""

    outcomes: list[TestResult]
    never_fired: list[str]
    """Rules under test, as `pack/id`, that gave no finding in any test."""


def run_tests(paths: Paths = (), config: Config | None = None) -> TestReport:
    """The tests in these rule files and directories; by default, those of the built-in packs."""
    given = as_paths(paths)
    files = packs.rule_files(given or [BUILTIN_TESTS])
    own = [file for file in files if _bundled(file) is None]
    # The built-in packs are loaded already, and their tests know nothing of anyone's own rules.
    builtin = [f for f in filter(None, map(_bundled, files)) if is_within(f, BUILTIN_TESTS)]
    groups = (own, config or Config()), (builtin, Config())
    reports = [_run_files(group, base) for group, base in groups if group]
    return TestReport(
        [outcome for report in reports for outcome in report.outcomes],
        [rule for report in reports for rule in report.never_fired],
    )


def _bundled(file: str) -> str | None:
    """The built-in rule file that this is, or is a copy of, as in a checkout of the project."""
    _, found, inside = os.path.realpath(file).rpartition(f"{os.sep}rules{os.sep}")
    ours = os.path.join(bundled.RULES, inside)
    return ours if found and os.path.isfile(ours) and filecmp.cmp(file, ours, False) else None


def _run_files(own: list[str], base: Config) -> TestReport:
    # A test says what it runs against, so only what rules need in order to compile is kept.
    base = Config(
        rules=(*base.rules, *own),
        context=base.context,
        templates=base.templates,
        parameters=base.parameters,
    )
    evaluator = Evaluator(base)
    real = set(map(os.path.realpath, own))
    tested = [pack for pack in evaluator.packs if os.path.realpath(pack.file) in real]
    evaluators = _Evaluators(evaluator)
    outcomes = [_run(evaluators, pack, test) for pack in tested for test in pack.tests]
    fired = {(f.pack, f.rule) for outcome in outcomes for f in outcome.findings if not f.failed}
    fired |= {
        (pack.name, rule)
        for pack in tested
        for test in pack.tests
        for outcome, rule, _, _ in test.expectations
        if rule and outcome == _UNEVALUATED
    }
    builtin = all(file.startswith(os.path.realpath(BUILTIN_TESTS) + os.sep) for file in real)
    names = {pack.name for pack in tested}
    covered = [pack for pack in evaluator.packs if pack.name in names] if builtin else tested
    rules = [(pack.name, rule.name) for pack in covered for rule in pack.rules]
    return TestReport(
        outcomes, [f"{pack}/{rule}" for pack, rule in rules if (pack, rule) not in fired]
    )


def _run(evaluators: _Evaluators, pack: Pack, test: Test) -> TestResult:
    try:
        evaluator = evaluators.of(pack, test)
        was, given = (list(_pieces(pack, test, keyword)) for keyword in ("was", "given"))
        existing: Existing = {
            (None, each.identity): each
            for piece in _pieces(pack, test, "existing")
            for each in piece_documents(piece)
        }
        if was:
            report: Report = resize(evaluator, was, given)
        else:
            report = check_pieces(evaluator, given, existing=existing)
        findings = [finding for result in report.results for finding in result.findings]
        problems = report.errors or list(_problems(pack, test, report, findings))
    except Error as error:
        problems, findings = flatten(error), []
    return TestResult(test.name, pack.file, test.line, problems, findings)


class _Evaluators:
    """One for each test. Tests with the same settings share theirs."""

    def __init__(self, shared: Evaluator) -> None:
        self._shared = shared
        self._packs: dict[str, set[Pack]] = {}
        """By id, the packs that have such a rule."""
        for pack in shared.packs:
            for rule in pack.rules:
                self._packs.setdefault(rule.name, set()).add(pack)
        self._plain: dict[tuple[str, ...], Evaluator] = {}

    def of(self, pack: Pack, test: Test) -> Evaluator:
        config = None
        for piece in _pieces(pack, test, "with"):
            for document in piece_documents(piece):
                config = config_from(document, os.path.dirname(pack.file))
        for _, rule, _, line in test.expectations:
            if rule and rule not in self._packs:
                hint = did_you_mean(rule, self._packs)
                raise Error(f"there is no rule `{rule}`", pack.file, line, help=hint)
        # Naming a rule selects it by id, so a built-in one that lacks its context fails the test.
        named = [r for outcome, r, _, _ in test.expectations if r and outcome != _UNEVALUATED]
        if config is not None:
            return self._with(config, (*(config.select or (DEFAULT, pack.name)), *named))
        select = DEFAULT, pack.name, *(rule for rule in named if self._packs[rule] != {pack})
        if select not in self._plain:
            self._plain[select] = self._with(Config(), select)
        return self._plain[select]

    def _with(self, config: Config, select: tuple[str, ...]) -> Evaluator:
        base = self._shared.config
        return Evaluator(
            config._replace(
                rules=(*base.rules, *config.rules),
                context=(*base.context, *config.context),
                templates={**base.templates, **config.templates},
                parameters={**base.parameters, **config.parameters},
                select=select,
            ),
            like=None if config.context or config.templates or config.parameters else self._shared,
        )


def _pieces(pack: Pack, test: Test, wanted: str) -> Iterator[Piece]:
    for keyword, text, inline, line in test.setups:
        if keyword != wanted:
            continue
        if inline:
            yield Piece.of(text.encode(), pack.file, "test")._replace(line=line)
            continue
        path = os.path.join(os.path.dirname(pack.file), text)
        try:
            with open(path, "rb") as file:
                yield Piece.of(file.read(), path, "test")
        except OSError as error:
            raise Error(f"cannot read `{text}`: {error.strerror}", pack.file, line) from None


def _problems(
    pack: Pack, test: Test, report: Report, findings: Sequence[Finding]
) -> Iterator[Error]:
    if not report.results:
        yield Error("the test gives no object to judge", pack.file, test.line)
    for piece in _pieces(pack, test, "result"):
        for expected in piece_documents(piece):
            yield from unmet(expected, report.results)
    unevaluated = {rule: why for each in report.results for rule, why in each.not_evaluated}
    for outcome, rule, words, line in test.expectations:
        own = [finding for finding in findings if finding.rule == rule]
        if outcome == "admit":
            met = report.exit_status == 0
        elif outcome == _UNEVALUATED:
            met = rule in unevaluated and (words or "") in unevaluated[rule]
        elif outcome == "no":
            met = not own and rule not in unevaluated
        else:
            met = any(each.outcome == outcome and (words or "") in _text(each) for each in own)
        if not met:
            wanted = " ".join(filter(None, (outcome, rule, words and f'"{words}"')))
            got = "\n".join(f"got {f.outcome} {f.rule}: {f.message}" for f in own or findings)
            if rule in unevaluated:
                got = f"`{rule}` was not evaluated: {unevaluated[rule]}\n{got}"
            yield Error(f"expected {wanted}", pack.file, line, help=got or "there were no findings")


def _text(finding: Finding) -> str:
    return "\n".join((finding.message, *finding.because, finding.help or ""))
