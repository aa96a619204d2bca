"""In a server dry run, leaves out the cluster's warnings that our own rules have given too."""

from collections.abc import Sequence

from policyengine.evaluator.results import Finding, Result
from policyengine.evaluator.selection import Selected
from policyengine.facts.properties import ALWAYS_IN_DRY_RUN

_OF_THE_KIND = ("/kind", "/apiVersion")


def warned_once(results: Sequence[Result], rules: Sequence[Selected]) -> list[Result]:
    """Ours stays, since it says what to do, and is the one that exceptions name."""
    of_server = {(s.rule.pack.name, s.rule.name): s.rule.properties for s in rules if s.refuses}
    relayed = {rule for rule, properties in of_server.items() if ALWAYS_IN_DRY_RUN in properties}
    predicting = of_server.keys() - relayed

    def once(result: Result) -> Result:
        said = [*result.findings, *(each.finding for each in result.excepted)]
        ours = [f for f in said if f.outcome == "warn" and (f.pack, f.rule) in predicting]
        repeated = [
            each
            for each in result.findings
            if each.outcome == "warn" and (each.pack, each.rule) in relayed
            if any(_is_same(each, own) for own in ours)
        ]
        return result._replace(findings=[f for f in result.findings if f not in repeated])

    return list(map(once, results))


def _is_same(theirs: Finding, ours: Finding) -> bool:
    """The server names no field for a deprecated version, and may name an item for its key."""
    if not theirs.path:
        # A CRD words its own warning, which our rule gives as its help.
        quoted = bool(ours.help) and theirs.message.endswith(str(ours.help))
        return ours.path in _OF_THE_KIND and (quoted or " is deprecated" in theirs.message)
    return theirs.path in (ours.path, ours.path.rpartition("/")[0])
