"""The output of `evict`: a table for each node, or JSON."""

from collections.abc import Iterator

from policyengine.base.english import listed, plural
from policyengine.base.json_paths import Json
from policyengine.commands.evict import Evictions
from policyengine.commands.protect import Cure, Protection
from policyengine.model.apiserver.kubectl_patch import compact
from policyengine.model.eviction.forecast import Disagreement, Forecast, Place
from policyengine.model.eviction.pressure import Pressure, Round, Trigger, oom_killer_first
from policyengine.model.eviction.remedies import how_it_is_made
from policyengine.model.eviction.running_pods import RunningPod
from policyengine.model.eviction.sentences import amount, contrast, example_usage, profile, size
from policyengine.model.eviction.signals import MEMORY, Signal
from policyengine.model.eviction.usage import most
from policyengine.model.kubelet.critical_pods import why_critical
from policyengine.reports.json import document
from policyengine.reports.terminal import Style, printable, table

ASSUMPTION = (
    "no usage is known, so this covers any use above zero and within each pod's limits; "
    "a pod without a limit may use any amount"
)
_VICTIMS_NAMED = 10
_COMMANDS_SHOWN = 3
_SOURCES = {
    "supposed": "if {signal} falls to {amount}",
    "measured": "{signal} is {amount}",
    "estimated": "{signal} is {amount} if the system uses just what is reserved for it",
}
_DISAGREEMENTS_SHOWN = 5


def evict_lines(evictions: Evictions, style: Style) -> Iterator[str]:
    sections: list[list[str]] = []
    for forecast, pressure in zip(evictions.forecasts, evictions.pressures, strict=True):
        sections.append(list(_ranking(forecast, evictions, style)))
        if forecast.disagreements:
            heading = f"Where the kubelet departs from `{evictions.compared}`"
            sections.append(_section(style("yellow", heading), _disagreements(forecast, evictions)))
        if pressure:
            sentences = _pressure_sentences(pressure, forecast, evictions.signal)
            sections.append(_section(style("bold", "Pressure"), sentences))
    for each in evictions.protections:
        heading = f"To put {each.subject.pod.name} behind the expendable pods"
        sections.append(_section(style("bold", printable(heading)), _protection_sentences(each)))
    remarks = list(notes(evictions))
    if not evictions.forecasts:
        remarks.insert(0, "no pod is running")
    if not all(forecast.measured for forecast in evictions.forecasts):
        remarks.insert(0, ASSUMPTION)
    if remarks:
        sections.append([f"{style('blue', 'note')}: {printable(note)}" for note in remarks])
    for index, section in enumerate(sections):
        yield from ["", *section] if index else section


def evict_json_lines(evictions: Evictions) -> Iterator[str]:
    signal, forecasts = evictions.signal, evictions.forecasts
    yield document(
        {
            "signal": signal.name,
            "order": evictions.order,
            "ranking": [
                _entry(place, each, signal, reason(each, index))
                for each in forecasts
                for index, place in enumerate(each.ranking)
            ],
            "exempt": [
                _entry(place, each, signal, exemption(place))
                for each in forecasts
                for place in each.exempt
            ],
            "disagreements": [
                {
                    "pod": disagreement.first.member.name,
                    "before": disagreement.second.member.name,
                    "node": each.group.name,
                    "unlike": evictions.compared,
                    "because": [_disagreement_sentence(disagreement, each.measured, evictions)],
                }
                for each in forecasts
                for disagreement in each.disagreements
            ],
            "nodes": [
                _node(pressure, each, signal)
                for each, pressure in zip(forecasts, evictions.pressures, strict=True)
                if pressure
            ],
            "remedies": [
                _remedy_json(each, c) for each in evictions.protections for c in each.cures
            ],
            "unprotected": [each.subject.pod.name for each in evictions.protections],
            "assumption": None if all(each.measured for each in forecasts) else ASSUMPTION,
            "withoutUsage": [member.name for member in unmeasured(evictions)],
            "unknownPods": [stats.name for stats in evictions.unknown],
            "notes": list(notes(evictions)),
        }
    )


def name(member: RunningPod) -> str:
    plain = member.namespace in (None, "", "default")
    return member.name if plain else f"{member.namespace}/{member.name}"


def reason(forecast: Forecast, index: int, named: bool = True) -> str:
    """What decided a place: the first key that sets it apart from its neighbour."""
    ranking = forecast.ranking
    place = ranking[index]
    if over := place.overrun:
        holder = "the pod" if over.of == "pod" else f"{over.of} `{over.name}`"
        return f"evicted at once: {holder} holds {size(over.used)}, past its limit of {over.limit}"
    if place.possible:
        return _certainty(ranking, place, *place.possible)
    at = index + 1 if index + 1 < len(ranking) else index - 1
    if at < 0 or ranking[at].overrun:
        return "the only pod that pressure can evict"
    other = name(ranking[at].member) if named else f"#{at + 1}"
    own, others = place.rank_range.earliest, ranking[at].rank_range.earliest
    if own.rank == others.rank:
        return f"ties with {other}, so either may go first"
    side = "before" if at > index else "after"
    return f"goes {side} {other}: {contrast(own, others, 'it', other)}"


def _certainty(ranking: list[Place], place: Place, first: int, last: int) -> str:
    """The ranking is by earliest rank, so every pod past this one's last place goes after it."""
    if last < len(ranking):
        other, rest = ranking[last], " and all below" if last + 1 < len(ranking) else ""
        theirs = name(other.member)
        decider = contrast(place.rank_range.latest, other.rank_range.earliest, "it", theirs)
        return f"always before {theirs}{rest}: {decider}"
    if len(ranking) == 1:
        return "the only pod that pressure can evict"
    if first == last:
        return "always the last"
    return "may be the first or the last" if first == 1 else "may be the last, and never the first"


def exemption(place: Place) -> str:
    written, cause = place.rank_range.earliest.exemption, why_critical(place.member.workload.pod)
    return cause if cause and written == "pod.critical" else f"it is exempt, by `{written}`"


def _disagreement_sentence(found: Disagreement, measured: bool, evictions: Evictions) -> str:
    first, second = (
        f"{name(place.member)} ({place.member.workload.pod.qos})"
        for place in (found.first, found.second)
    )
    early, late = found.rank_keys
    if late.exemption:
        return f"the kubelet can evict {first}, but never {second}"
    if measured:
        why = contrast(early, late, name(found.first.member), name(found.second.member))
        return f"the kubelet evicts {first} before {second}: {why}"
    example = example_usage(early, late, evictions.signal)
    return f"the kubelet can evict {first} before {second}, {example}"


def unmeasured(evictions: Evictions) -> list[RunningPod]:
    """The pods that the usage, if any was given, leaves out."""
    forecasts = evictions.forecasts if evictions.has_usage else ()
    places = (place for each in forecasts for place in (*each.ranking, *each.exempt))
    return [place.member for place in places if place.member.stats is None]


def notes(evictions: Evictions) -> Iterator[str]:
    if missing := dict.fromkeys(map(name, unmeasured(evictions))):
        yield f"no usage was reported for {listed(missing)}; the kubelet takes such pods early"
    if unknown := [stats.name for stats in evictions.unknown]:
        first = evictions.unknown[0].error("")
        where = f" (from {first.file}:{first.line})" if first.line else ""
        yield f"usage was given for pods that are in no manifest: {listed(unknown)}{where}"
    if evictions.samples > 1:
        yield f"the ranking is by the last of {evictions.samples:,} samples"
    if idle := [workload.pod.name for workload in evictions.idle]:
        yield f"left out, as finished or not yet scheduled: {listed(idle)}"
    if unschedulable := list(map(name, evictions.unschedulable)):
        yield f"left out, as they may run on none of the nodes: {listed(unschedulable)}"


def _pressure_sentences(pressure: Pressure, forecast: Forecast, signal: Signal) -> Iterator[str]:
    if pressure.allocatable is not None and pressure.capacity is not None:
        left, whole = (amount(n, signal) for n in (pressure.allocatable.value, pressure.capacity))
        yield f"allocatable: {left} of {whole}"
    whose = " (the kubelet's defaults)" if pressure.assumed else ""
    if not pressure.triggers:
        yield f"{signal.name} has no threshold{whose}, so it never causes an eviction"
        return
    thresholds = ", ".join(map(_threshold, pressure.triggers))
    reclaim = pressure.triggers[0].minimum_reclaim
    yield f"thresholds{whose}: {thresholds}; minimum reclaim {reclaim.text if reclaim else 0}"
    if pressure.hugepages:
        counted = f"before 1.37, {size(pressure.hugepages)} of hugepages count as available"
        effect = "so the OOM killer acts first, and the kubelet never evicts for memory"
        yield f"{counted}, {effect if oom_killer_first(pressure) else 'so eviction comes late'}"
    if pressure.source is None or pressure.available is None:
        return
    level = amount(pressure.available, signal)
    opening = _SOURCES[pressure.source].format(signal=signal.name, amount=level)
    if pressure.source == "supposed" and pressure.available < pressure.hugepages:
        yield f"{signal.name} cannot fall to {level}: ordinary memory runs out before that"
        return
    if not pressure.rounds:
        free = size(max(0, pressure.available - pressure.hugepages))
        yield f"{opening}: no threshold is met" + (
            f", though only {free} of that is ordinary memory" if pressure.hugepages else ""
        )
        return
    yield f"{opening}: {signal.condition}"
    for each in pressure.rounds:
        yield _round(each, pressure, forecast, signal)
    spared = "BestEffort pods that do not tolerate it" if signal.resource == MEMORY else None
    names = listed(workload.pod.name for workload in pressure.refused) or "none of these"
    yield f"meanwhile the node refuses {spared or 'all new pods but critical ones'}: {names}"


def _protection_sentences(protection: Protection) -> Iterator[str]:
    if protection.is_rival_exempt:
        yield f"nothing can: {protection.rival} is never evicted, so it cannot be expendable"
        return
    yield f"as it is, it can go before {protection.rival}"
    if not protection.cures:
        yield "no request within its limits, and no priority, is sure to change that"
    for index, (remedy, patch, commands) in enumerate(protection.cures):
        yield f"{'or ' if index else ''}{remedy.change}; {how_it_is_made(remedy)}"
        if remedy.priority_class:
            yield f"  create: {compact(remedy.priority_class)}"
        yield f"  JSON Patch for its {protection.subject.kind}: {compact(patch)}"
        yield from (f"  {command}" for command in commands[:_COMMANDS_SHOWN])
        if (more := len(commands) - _COMMANDS_SHOWN) > 0:
            yield f"  and the same for {plural(more, 'more pod')}"


def _remedy_json(protection: Protection, cure: Cure) -> Json:
    manifest = protection.subject.written
    return {
        "kind": manifest.kind,
        "namespace": manifest.namespace,
        "name": manifest.name,
        "file": manifest.file,
        "behind": protection.rival,
        "change": cure.remedy.change,
        "patch": cure.patch,
        "priorityClass": cure.remedy.priority_class,
        "inPlace": cure.remedy.not_in_place is None,
        "because": [how_it_is_made(cure.remedy)],
        "commands": cure.commands,
    }


def _threshold(trigger: Trigger) -> str:
    if trigger.grace is None:
        return f"hard {trigger.threshold.text}"
    return f"soft {trigger.threshold.text} for {trigger.grace:g}s"


def _round(done: Round, pressure: Pressure, forecast: Forecast, signal: Signal) -> str:
    when = "at once, with no graceful stop"
    if done.trigger.grace is not None:
        when = f"after {done.trigger.grace:g}s"
        if (stop := pressure.kubelet.eviction_max_pod_grace) > 0:
            when += f", with up to {stop}s to stop"
    goal = f"{when}, the kubelet evicts until {amount(done.target, signal)} is free"
    if not forecast.measured:
        return f"{goal}; which pods that takes depends on their usage"
    victims = listed(
        (name(forecast.ranking[index].member) for index in done.victims), most=_VICTIMS_NAMED
    )
    after = amount(done.available, signal)
    if done.available < done.target:
        return f"{goal}: {victims or 'no pod'}, and at {after} it has none left to evict"
    return f"{goal}: {victims}, which brings it to {after}"


def _section(heading: str, sentences: Iterator[str]) -> list[str]:
    return [heading, *(f"  {printable(sentence)}" for sentence in sentences)]


def _ranking(forecast: Forecast, evictions: Evictions, style: Style) -> Iterator[str]:
    signal, node = evictions.signal, forecast.group.name
    where = f"On {node}" if node else "If they share a node"
    yield style("bold", printable(f"{where}, by `{evictions.order}`, when {signal.name} is low"))
    use = "USE" if forecast.measured else "LIMIT"
    rows = [["PLACE", "POD", "QOS", "PRIORITY", use, "REQUEST", "OOM", "WHY"]]
    for index, place in enumerate(forecast.ranking):
        first, last = place.possible or (index + 1, index + 1)
        number = str(first) if first == last else f"{first}-{last}"
        why = reason(forecast, index, named=False)
        rows.append([number, *_cells(place, forecast, signal), why])
    for place in forecast.exempt:
        rows.append(["never", *_cells(place, forecast, signal), exemption(place)])
    yield from (f"  {row}" for row in table(rows))


def _cells(place: Place, forecast: Forecast, signal: Signal) -> list[str]:
    pod, use = place.member.workload.pod, place.rank_range.earliest.use
    count = use.amount if forecast.measured else most(pod, signal)
    scores = [score for score in place.oom_scores.values() if score is not None]
    return [
        name(place.member),
        pod.qos,
        str(pod.priority),
        "?" if count is None else amount(count, signal),
        amount(use.request, signal),
        # The container with the highest score is the one that the kernel picks first.
        str(max(scores)) if scores and len(scores) == len(place.oom_scores) else "?",
    ]


def _disagreements(forecast: Forecast, evictions: Evictions) -> Iterator[str]:
    for disagreement in forecast.disagreements[:_DISAGREEMENTS_SHOWN]:
        yield _disagreement_sentence(disagreement, forecast.measured, evictions)
    if (more := len(forecast.disagreements) - _DISAGREEMENTS_SHOWN) > 0:
        yield f"and {more:,} more, which --format json lists"


def _entry(place: Place, forecast: Forecast, signal: Signal, reason: str) -> Json:
    member, use = place.member, place.rank_range.earliest.use
    pod = member.workload.pod
    return {
        "pod": member.name,
        "namespace": member.namespace,
        "node": forecast.group.name,
        "qosClass": pod.qos.value,
        "priority": pod.priority,
        "usage": use.amount if forecast.measured else None,
        "request": use.request,
        "oomScoreAdj": place.oom_scores,
        "places": place.possible,
        "overLimit": place.overrun is not None,
        "because": [reason, profile(pod, use, forecast.measured, signal)],
    }


def _node(pressure: Pressure, forecast: Forecast, signal: Signal) -> Json:
    victims = [forecast.ranking[index] for each in pressure.rounds for index in each.victims]
    return {
        "node": forecast.group.name,
        "allocatable": None if pressure.allocatable is None else pressure.allocatable.value,
        "available": pressure.available,
        "condition": signal.condition if pressure.rounds else None,
        "evicted": [place.member.name for place in victims] if forecast.measured else None,
        "oomKillerFirst": oom_killer_first(pressure),
        "refused": [workload.pod.name for workload in pressure.refused],
        "because": list(_pressure_sentences(pressure, forecast, signal)),
    }
