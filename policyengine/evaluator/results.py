"""What the engine answers with. These are plain values; `reports` renders them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.manifests.reader import Skipped

Decision = Literal["admit", "mutate", "reject"]
if TYPE_CHECKING:
    _Written: TypeAlias = "Result | None"
else:
    _Written = Any  # NamedTuple would compile the text, and the first compilation takes 2 ms.


class Finding(NamedTuple):
    """One thing that a rule has to say about an object."""

    rule: str
    outcome: str
    """ "reject", "mutate", "warn" or "note"."""
    message: str
    help: str | None = None
    because: tuple[str, ...] = ()
    path: str = ""
    """A JSON Pointer into the object."""
    line: int | None = None
    column: int | None = None
    width: int = 1
    excerpt: str | None = None
    pack: str = ""
    container: str | None = None
    failed: bool = False
    """The rule could not be evaluated. That rejects the object, and is an error of the run."""
    offending: str = ""
    """The values at fault, by which it is told from another on the same field. Never printed."""


class _RuleAndReason(NamedTuple):
    rule: str
    reason: str


class Unevaluated(_RuleAndReason):
    """A rule that could not be applied to an object, and why. It unpacks as that pair."""

    help: str | None = None
    """How to supply what it lacks."""
    topic: str | None = None
    """What goes unchecked, if the cause is the run's, such as having no nodes, not the object's."""

    def with_help(self, help: str | None, topic: str | None = None) -> "Unevaluated":
        self.help, self.topic = help, topic
        return self


class Excepted(NamedTuple):
    """A finding that an exception or the baseline set aside."""

    finding: Finding
    reason: str
    configured: tuple[int, ...] = ()
    """The configured exceptions that cover it, by position."""
    annotated: bool = False
    """The reason is an annotation's."""


class IfSetAside(NamedTuple):
    """What else holds for an object, should its findings prove to be known ones."""

    refusals: Sequence[Finding] = ()
    """The API server's, which keep other rules from running."""
    findings: Sequence[Finding] = ()
    """What those rules find."""
    not_evaluated: Sequence[Unevaluated] = ()
    """What even then cannot be judged."""
    mutated: tuple[Sequence[Json], Json] | None = None
    """The patch and the object without the mutations that are in the baseline."""


class RoleResult(NamedTuple):
    """One pod template of a workload that has several."""

    name: str
    replicas: int
    qos_class: str | None
    resources: dict[str, dict[str, dict[str, str]]] | None


class Result(NamedTuple):
    """The verdict on one object."""

    file: str | None
    line: int | None
    api_version: str | None
    kind: str
    namespace: str | None
    name: str | None
    template: str | None = None
    """The Helm template that it was rendered from."""
    findings: Sequence[Finding] = ()
    not_evaluated: Sequence[Unevaluated] = ()
    qos_class: str | None = None
    resources: dict[str, dict[str, dict[str, str]]] | None = None
    """Effective requests and limits, by container."""
    patch: Sequence[Json] = ()
    """RFC 6902, against the object as written."""
    object: Json | None = None
    """With the patch applied. To save memory, `check` keeps it only if there is a patch."""
    excepted: Sequence[Excepted] = ()
    cluster: str | None = None
    """The configured cluster that it was judged for."""
    roles: Sequence[RoleResult] = ()
    """If it has several pod templates. `qos_class` and `resources` are then the first one's."""
    if_set_aside: IfSetAside | None = None
    written: _Written = None
    """If kustomize rendered it, the verdict on its source, where that has the same mutations."""

    @property
    def decision(self) -> Decision:
        if self.findings and any(finding.outcome == "reject" for finding in self.findings):
            return "reject"
        return "mutate" if self.patch else "admit"

    @property
    def errors(self) -> list[Error]:
        return [
            Error(f.message, self.file, f.line, f.column, f.help, f.excerpt, f.width)
            for f in self.findings
            if f.failed
        ]


class Report(NamedTuple):
    """The verdicts of a whole run."""

    results: list[Result]
    skipped: list[Skipped]
    input_errors: list[Error]
    warnings: Sequence[Error] = ()
    """About the configuration, such as an unused exception. They do not fail a run."""

    @property
    def errors(self) -> list[Error]:
        """Input that could not be read, and rules that could not be evaluated."""
        failures = (error for result in self.results if result.findings for error in result.errors)
        return [*self.input_errors, *failures]

    @property
    def summary(self) -> dict[str, int]:
        counts = {"admit": 0, "mutate": 0, "reject": 0}
        for result in self.results:
            counts[result.decision] += 1
        return counts | {"skipped": len(self.skipped), "errors": len(self.errors)}

    @property
    def exit_status(self) -> int:
        summary = self.summary
        return 2 if summary["errors"] else 1 if summary["reject"] or summary["mutate"] else 0
