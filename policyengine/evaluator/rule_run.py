"""Runs rules on one state of one object, and explains what fails."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.base.json_paths import ShapeError
from policyengine.evaluator.evidence import FindingBuilder, reason
from policyengine.evaluator.patches import Patched
from policyengine.evaluator.results import Finding, Unevaluated
from policyengine.evaluator.selection import Selected
from policyengine.facts.properties import API_SERVER, FAULTS_THE_CLUSTER
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact
from policyengine.language.runtime.program import Failure

if TYPE_CHECKING:
    from policyengine.evaluator.exceptions import ObjectExceptions

MAX_FINDINGS = 1000


class _TooMany(NotEvaluated):
    """No further rule is run."""


class RuleRun:
    def __init__(
        self,
        subject: Subject,
        rules: Iterable[Selected],
        excepting: ObjectExceptions | None,
        patched: Patched | None = None,
        once: bool = False,
    ) -> None:
        """With `once`, each clause of a rule fails at most once."""
        self.subject = subject
        self.failures: list[tuple[Selected, Failure]] = []
        self.errors: list[tuple[Selected, Exception]] = []
        self._excepting = excepting
        self._patched = patched
        self._seen: set[tuple[int, int]] | None = set() if once else None
        for selected in rules:
            try:
                for failure in selected.rule.run(subject):
                    if self._record(selected, Failure._make(failure)):
                        break
            except Exception as error:
                # A traceback would hold this run in a cycle, and with it the whole scope.
                self.errors.append((selected, error.with_traceback(None)))
                if isinstance(error, _TooMany):
                    break

    @fact
    def builder(self) -> FindingBuilder:
        return FindingBuilder(self.subject, self._patched or Patched(self.subject.object))

    @property
    def mutations(self) -> list[tuple[Selected, Failure]]:
        return [(s, each) for s, each in self.failures if s.outcomes[each.clause] == "mutate"]

    def findings(self) -> list[Finding]:
        """All but the mutations."""
        findings = [
            self.builder.finding(selected.rule, failure, outcome)
            for selected, failure in self.failures
            if (outcome := selected.outcomes[failure.clause]) != "mutate"
        ]
        misshapen = False
        for selected, error in self.errors:
            if isinstance(error, NotEvaluated):
                excused = selected.optional and isinstance(error, MissingContext)
            else:
                # The cause has been reported, once: the object is not what the API server takes.
                excused = self._is_faulty or (misshapen and isinstance(error, ShapeError))
                misshapen = misshapen or isinstance(error, ShapeError)
            if not excused:
                findings.append(self.builder.failure(selected.rule, error))
        return list(dict.fromkeys(findings))

    @fact
    def _is_faulty(self) -> bool:
        """Also where its refusal is a known one, which holds back no rule."""
        return self.subject.refused or any(
            selected.outcomes[failure.clause] == "reject"
            and API_SERVER in selected.rule.properties
            and FAULTS_THE_CLUSTER not in selected.rule.properties
            for selected, failure in self.failures
        )

    def unevaluated(self) -> tuple[Unevaluated, ...]:
        # A misshapen field rejects the object, so the built-in rules that it stops go unlisted.
        return tuple(
            _unevaluated(
                each.rule.name,
                reason(error, self.subject),
                error.help if isinstance(error, NotEvaluated) else None,
                error.topic if isinstance(error, MissingContext) else None,
            )
            for each, error in self.errors
            if not (each.optional and isinstance(error, ShapeError))
        )

    def _record(self, selected: Selected, failure: Failure) -> bool:
        """Whether the rule has no more to say."""
        rule, outcome, seen = selected.rule, selected.outcomes[failure.clause], self._seen
        if seen is not None and (id(rule), failure.clause) in seen:
            return False
        excepting = self._excepting
        if (
            excepting
            and excepting.concern(rule)
            and excepting.cover(rule, self.builder.finding(rule, failure, outcome))
        ):
            return False
        if len(self.failures) >= MAX_FINDINGS:
            raise _TooMany(f"the object passed the limit of {MAX_FINDINGS:,} findings")
        self.failures.append((selected, failure))
        if selected.refuses and outcome == "reject":
            self.subject.refused |= FAULTS_THE_CLUSTER not in selected.rule.properties
        if seen is None:
            return False
        seen.add((id(rule), failure.clause))
        return all((id(rule), clause) in seen for clause in range(len(rule.outcomes)))


@lru_cache(maxsize=1024)
def _unevaluated(rule: str, why: str, help: str | None, topic: str | None) -> Unevaluated:
    """Most objects of a run lack the same things, so their results share these."""
    return Unevaluated(rule, why).with_help(help, topic)
