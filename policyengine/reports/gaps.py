"""What a run did not evaluate, in words: what is missing, and how to supply it."""

from collections.abc import Iterator
from itertools import takewhile

from policyengine.base.english import listed, plural
from policyengine.evaluator.results import Report, Unevaluated
from policyengine.manifests.inputs.non_manifests import KUSTOMIZATION, TEMPLATE
from policyengine.reports.terminal import Style, printable

_MOST_LINES = 8
_UNRENDERED = {
    TEMPLATE: ("template", "list a chart under `helm` in the configuration, as `init` does"),
    KUSTOMIZATION: ("kustomization", "list an overlay under `kustomize`, as `init` does"),
}
"""By the reason for which a file was skipped: what it is, and how to have it rendered."""


class Gaps:
    def __init__(self, report: Report) -> None:
        self._objects: dict[str, set[int]] = {}
        """By help, or else by reason: the results that it concerns."""
        self._reasons: dict[str, dict[str, Unevaluated]] = {}
        topics: dict[str, set[str]] = {}
        entries: set[Unevaluated] = set()
        # Most results share their entries.
        own: dict[tuple[int, ...], list[Unevaluated]] = {}
        kinds = []
        for index, result in enumerate(report.results):
            if (key := tuple(map(id, result.not_evaluated))) not in own:
                entries.update(result.not_evaluated)
                own[key] = [each for each in result.not_evaluated if each.topic is None]
                for each in result.not_evaluated:
                    if each.topic and each.help:
                        topics.setdefault(each.help, set()).add(each.topic)
            if own[key] and (decision := result.decision) != "reject":
                kinds += [result.kind] if decision == "admit" else []
                for each in own[key]:
                    self._objects.setdefault(each.help or each.reason, set()).add(index)
                    self._reasons.setdefault(each.help or each.reason, {})[each.reason] = each
        self._unrendered = [
            (noun, help, files)
            for reason, (noun, help) in _UNRENDERED.items()
            if (files := dict.fromkeys(s.file for s in report.skipped if s.reason == reason))
        ]
        self.entries = sorted(entries)
        self.in_part = f"{len(kinds):,} only in part: {listed(sorted(set(kinds)))}" if kinds else ""
        """The admitted objects that were not wholly checked, for a reason of their own."""
        lacking = [f"{listed(sorted(topics[h]))} ({h})" for h in sorted(topics, key=_nodes_first)]
        lacking += [
            f"{plural(len(f), noun)} that nothing renders" for noun, _, f in self._unrendered
        ]
        self.of_run = ", ".join(lacking)
        """What no object was checked for, and the files that gave none. Every format shows it."""

    def lines(self, style: Style) -> Iterator[str]:
        """One for each sort of cause that concerns particular objects, the commonest first."""
        keys = sorted(self._objects, key=lambda key: (-len(self._objects[key]), key))
        for key in keys[:_MOST_LINES]:
            count, reasons = plural(len(self._objects[key]), "object"), sorted(self._reasons[key])
            yield style("yellow", f"not evaluated in {count}") + f": {printable(_joined(reasons))}"
            if help := self._reasons[key][reasons[0]].help:
                yield _help_line(help, style)
        if more := len(keys[_MOST_LINES:]):
            yield f"and {plural(more, 'other cause')}, which --verbose lists"
        for noun, help, files in self._unrendered:
            count, names = plural(len(files), f"un-rendered {noun}"), listed(files, most=2)
            yield style("yellow", f"not evaluated in {count}") + f": {printable(names)}"
            yield _help_line(f"{help}, or pipe the output to `check -`", style)


def _help_line(help: str, style: Style) -> str:
    return f"  {style('blue', '=')} {style('bold', 'help')}: {printable(help)}"


def _nodes_first(help: str) -> tuple[bool, str]:
    return "--nodes" not in help, help


def _joined(reasons: list[str]) -> str:
    """Words that all the reasons start with are said once."""
    columns = zip(*(reason.split(" ")[:-1] for reason in reasons), strict=False)
    start = "".join(f"{words[0]} " for words in takewhile(lambda w: len(set(w)) == 1, columns))
    if start.count(" ") < 2:
        return "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3:,} more" if reasons[3:] else "")
    return start + listed((reason.removeprefix(start) for reason in reasons), most=6)
