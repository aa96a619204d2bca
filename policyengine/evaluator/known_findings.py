"""Judges so that setting a known finding aside takes nothing else with it."""

from collections import Counter
from collections.abc import Callable, Sequence

from policyengine.base.json_paths import Json
from policyengine.evaluator.baseline import Baseline, Identity, identity
from policyengine.evaluator.exceptions import Exceptions, ObjectExceptions
from policyengine.evaluator.judge import WHOLE_OBJECT, Judge
from policyengine.evaluator.mutation import Mutator
from policyengine.evaluator.placeholders import judge_around
from policyengine.evaluator.results import Finding, IfSetAside, Result
from policyengine.evaluator.selection import Selected
from policyengine.facts.subject import Subject
from policyengine.language.runtime.program import Rule


class ThoroughJudge(Judge):
    """Gives the same verdicts, and adds `Result.if_set_aside`."""

    def __init__(
        self,
        rules: Sequence[Selected],
        exceptions: Exceptions,
        cluster: str | None,
        baseline: str | None,
    ) -> None:
        super().__init__(rules, exceptions, cluster)
        self._baseline = Baseline(baseline) if baseline else None
        self._plain = Judge(rules, exceptions)
        self._undeterred = Judge([each._replace(refuses=False) for each in rules], exceptions)

    def judge(self, subject: Subject) -> Result:
        result = super().judge(subject)
        if not result.findings:
            return result
        more = self._behind_refusals(subject, result)
        if result.patch and self._baseline:
            more = more._replace(mutated=self.new_mutations(subject, result, self._baseline))
        return result._replace(if_set_aside=more)

    def _behind_refusals(self, subject: Subject, result: Result) -> IfSetAside:
        refusals = list(filter(self.refuses, result.findings))
        if not refusals:
            return IfSetAside()
        readable = not any(each.offending.startswith(WHOLE_OBJECT) for each in refusals)
        if readable:
            verdict = self._undeterred.judge(subject.with_data(None))
        else:
            verdict = judge_around(self._plain, subject, refusals)
        said = {identity(result, finding, ".")[:5] for finding in result.findings}
        found = [
            finding
            for finding in verdict.findings
            if finding.outcome != "mutate" and identity(result, finding, ".")[:5] not in said
        ]
        if readable:
            return IfSetAside(refusals, found, verdict.not_evaluated)
        # Any change makes such a refusal a new one, so these do not wait for it to be known.
        return IfSetAside((), [each for each in found if not each.failed], verdict.not_evaluated)

    def new_mutations(
        self, subject: Subject, result: Result, baseline: Baseline
    ) -> tuple[Sequence[Json], Json] | None:
        """None unless some of its mutations are known and others can be made without them."""
        known, new, used = set[Identity](), set[Identity](), Counter[Identity]()
        for finding in result.findings:
            if finding.outcome == "mutate":
                side = known if baseline.take(result, used, finding) else new
                side.add(identity(result, finding, baseline.root))
        if not (known and new):
            return None
        skipped = known - new

        def is_skipped(finding: Finding) -> bool:
            return identity(result, finding, baseline.root) in skipped

        patch, mutated = list[Json](), None
        for role in range(len(subject.roles) or 1):
            each = subject.with_data(mutated, role)
            mutator = Mutator(each, _AlsoSkipping(self.exceptions.of(each), is_skipped))
            mutator.settle([rule for rule in self.plan(each).alone if "mutate" in rule.outcomes])
            if mutator.patched.patch:
                patch, mutated = patch + mutator.patched.patch, mutator.subject.object
        return None if mutated is None else (patch, mutated)


class _AlsoSkipping(ObjectExceptions):
    def __init__(self, own: ObjectExceptions | None, skips: Callable[[Finding], bool]) -> None:
        self._own, self._skips = own, skips

    def concern(self, rule: Rule) -> bool:
        return True

    def cover(self, rule: Rule, finding: Finding) -> bool:
        return self._skips(finding) or bool(self._own and self._own.cover(rule, finding))
