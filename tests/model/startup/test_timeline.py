"""The annotation's behaviour, from openFuyao's source and documentation. Nothing is recorded."""

import pytest

from policyengine.model.startup.timeline import Event
from policyengine.model.versions import Version
from tests.model.startup.builders import PROBE, container, cpu_by_phase, deployment, node, timeline

FOUR = '[{"name":"app","cpu":"4"}]'
BOTH = '[{"name":"app","cpu":"4"},{"name":"other","cpu":"%s"}]'
LIMIT = {"cpu": "300m"}
APP = container(limits=LIMIT)
BOOSTED = deployment(APP, annotation=FOUR)
GATE = "InPlacePodVerticalScaling"


def test_only_the_limit_rises_and_it_does_after_every_restart():
    line = timeline(BOOSTED)
    assert cpu_by_phase(line) == ["300m/4", "300m/300m"] * 3
    assert [phase.containers["app"].quota for phase in line.phases()] == [400000, 30000] * 3
    assert line.missed == {}


@pytest.mark.parametrize(
    ("app", "annotation", "reason"),
    [
        (APP, "", "nothing asks for one"),
        (APP, "[]", "nothing asks for one"),
        (container(limits=LIMIT | {"memory": "1Gi"}), FOUR, "Guaranteed"),
        (APP, FOUR[:-1], "not JSON"),
        (APP, BOTH % "lots", "not a quantity"),
        (APP, '[{"name":"app"}]', "0 is below its limit"),
        (APP, '[{"name":"ap","cpu":"4"}]', "nothing names it"),
        (APP | {"readinessProbe": None, "startupProbe": PROBE}, FOUR, "no readinessProbe"),
        (container(requests=LIMIT), FOUR, "no limits"),
        (container(limits={"cpu": "5"}), FOUR, "4 is below its limit of 5"),
        (container(limits={"cpu": "4000m"}), FOUR, "its limit already"),
    ],
)
def test_no_boost(app, annotation, reason):
    line = timeline(deployment(app, annotation=annotation))
    assert len(set(cpu_by_phase(line))) == 1
    assert reason in line.missed["app"]


def test_the_last_entry_for_a_name_wins():
    text = '[{"name":"app","cpu":"4"},{"NAME":"app","cpu":2,"memory":"1Gi"}]'
    assert cpu_by_phase(timeline(deployment(APP, annotation=text)))[0] == "300m/2"


@pytest.mark.parametrize("fields", [{}, {"restartPolicy": "Always"}])
def test_init_containers_and_sidecars_are_ignored(fields):
    other = container("other", limits=LIMIT, **fields)
    line = timeline(deployment(APP, annotation=BOTH % 4, initContainers=[other]))
    assert [name for name, c in line.phases()[0].containers.items() if c.boosted] == ["app"]
    assert "never boosted" in line.missed["other"]


def test_without_a_cpu_limit_the_boost_is_a_cap():
    line = timeline(deployment(container(limits={"memory": "1Gi"}), annotation=FOUR))
    assert cpu_by_phase(line)[:2] == ["-/4", "-/-"]
    assert "caps its start" in line.missed["app"]


def test_the_boost_follows_the_pods_readiness_and_not_the_containers():
    line = timeline(deployment(APP, container("other", limits=LIMIT), annotation=BOTH % 2))
    phases = line.run([Event.start, Event.container_killed, Event.ready, Event.container_killed])
    boosted = [[c.boosted for c in phase.containers.values()] for phase in phases]
    assert boosted == [[True, True], [True, True], [False, False], [True, True]]


def test_a_container_that_never_restarts_has_no_such_phase():
    line = timeline(deployment(APP, annotation=FOUR, restartPolicy="Never"))
    assert [phase.name for phase in line.phases()] == ["starting", "ready", "recreated", "ready"]


@pytest.mark.parametrize(
    ("settings", "boosted", "assumed"),
    [
        ({}, True, ["gate is on", "switched on"]),
        ({"version": Version(32)}, False, ["gate is off", "switched on"]),
        ({"version": Version(32, {GATE: True}), "startup_resize": True}, True, []),
        ({"version": Version(34, {GATE: False}), "startup_resize": True}, False, []),
        ({"startup_resize": False}, False, ["gate is on"]),
    ],
)
def test_the_gate_and_the_switch(settings, boosted, assumed):
    line = timeline(BOOSTED, **settings)
    assert line.phases()[0].containers["app"].boosted is boosted
    assert all(words in text for words, text in zip(assumed, line.assumptions, strict=True))


def test_the_node_overrides_the_configuration():
    plain = node({})
    off = plain._replace(kubelet=plain.kubelet._replace(startup_resize=False))
    assert "does not honour" in timeline(BOOSTED, on=off, startup_resize=True).missed["app"]
    assert "gate is off" in timeline(BOOSTED, on=node({}, minor=32)).missed["app"]


@pytest.mark.parametrize(
    ("kubelet", "quota"),
    [
        ({"cpuCFSQuota": False}, 0),
        ({"cpuCFSQuotaPeriod": "50ms", "featureGates": {"CustomCPUCFSQuotaPeriod": True}}, 200000),
    ],
)
def test_the_quota_follows_the_kubelet(kubelet, quota):
    assert timeline(BOOSTED, on=node(kubelet)).phases()[0].containers["app"].quota == quota


@pytest.mark.parametrize(("period", "quota"), [("10ms", 1000), ("1s", 5000)])
def test_the_least_quota_is_a_millisecond_of_any_period(period, quota):
    kubelet = {"cpuCFSQuotaPeriod": period, "featureGates": {"CustomCPUCFSQuotaPeriod": True}}
    line = timeline(deployment(container(limits={"cpu": "5m"})), on=node(kubelet))
    assert line.phases()[0].containers["app"].quota == quota
