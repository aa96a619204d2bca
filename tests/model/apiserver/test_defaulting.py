import itertools
import json

import pytest

from policyengine.base.json_paths import ShapeError
from policyengine.model.apiserver.context_objects import check_context_object
from policyengine.model.apiserver.defaulting import effective_pod
from policyengine.model.context import Context, Injection, Settings
from policyengine.model.pod import QoS
from policyengine.model.qos import qos_causes
from policyengine.model.versions import Version

FIXED = {"limits": {"cpu": "1", "memory": "1Gi"}}


def named(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def limit_range(name, **entry):
    return named("LimitRange", name, spec={"limits": [{"type": "Container", **entry}]})


def pod_of(spec=None, objects=(), as_written=False, labels=None, **settings):
    spec = {"containers": [{"name": "app", "resources": FIXED}], **(spec or {})}
    workload = {"metadata": {"name": "web", "labels": labels}, "spec": spec}
    return effective_pod(workload, (), Context(Settings(**settings), objects), as_written)


def spelt(amounts):
    return {name: str(amount) for name, amount in amounts.items()}


def test_priority_overhead_and_pod_resources_are_the_servers(root):
    files = ("pods.jsonl", "pods-corners.jsonl")
    lines = [
        line for name in files for line in (root / "tests/cases" / name).read_text().splitlines()
    ]
    for case in map(json.loads, lines):
        expected = case["expected"]
        if expected["accepted"]:
            pod = effective_pod(case["pod"], (), Context(Settings(complete=True), case["objects"]))
            own = pod.resources and {
                side: spelt(amounts)
                for side in ("requests", "limits")
                if (amounts := getattr(pod.resources, side))
            }
            assert pod.priority == expected["priority"], case["id"]
            assert spelt(pod.overhead) == (expected["overhead"] or {}), case["id"]
            assert own == expected["podResources"], case["id"]


def test_the_order_of_context_objects_never_matters():
    objects = [
        limit_range("b", default={"cpu": "2", "memory": "1Gi"}),
        limit_range("a", default={"cpu": "1"}),
        named("PriorityClass", "high", value=9, globalDefault=True),
        named("PriorityClass", "low", value=1, globalDefault=True),
    ]
    for order in itertools.permutations(objects):
        pod = pod_of({"containers": [{"name": "app"}]}, order)
        resources = pod.containers[0].resources
        assert spelt(resources.limits) == {"cpu": "1", "memory": "1Gi"}
        assert resources.defaulted["limits", "cpu"] == "LimitRange `a`"
        assert pod.priority == 1


def test_a_limit_range_of_another_namespace_does_nothing():
    elsewhere = limit_range("a", default={"cpu": "1"})
    elsewhere["metadata"]["namespace"] = "other"
    assert pod_of({"containers": [{"name": "app"}]}, [elsewhere]).qos == QoS.BestEffort


def test_an_injected_container_counts_and_gets_defaults():
    injections = (Injection({"name": "proxy"}, selector="mesh=on"),)
    assert pod_of(injections=injections).qos == QoS.Guaranteed
    assert pod_of(injections=injections, labels={"mesh": "on"}).qos == QoS.Burstable
    defaults = [limit_range("a", default=FIXED["limits"])]
    pod = pod_of(objects=defaults, injections=injections, labels={"mesh": "on"})
    assert (pod.qos, pod.containers[1].title) == (QoS.Guaranteed, "injected container `proxy`")


@pytest.mark.parametrize(
    "injection",
    [Injection({"name": "app"}, init=True), Injection({"name": "b"}, namespaces=("x",))],
)
def test_nothing_is_injected_twice_or_in_another_namespace(injection):
    assert len(pod_of(injections=(injection,)).all_containers) == 1


def test_a_runtime_class_adds_overhead_and_scheduling():
    scheduling = {"nodeSelector": {"vm": "yes"}, "tolerations": [{"key": "vm"}]}
    kata = named(
        "RuntimeClass", "kata", overhead={"podFixed": {"cpu": "250m"}}, scheduling=scheduling
    )
    spec = {
        "runtimeClassName": "kata",
        "nodeSelector": {"pool": "a"},
        "tolerations": [{"key": "a"}],
    }
    pod = pod_of(spec, [kata])
    assert str(pod.scheduled_requests()["cpu"]) == "1250m"
    assert pod.node_selector == {"pool": "a", "vm": "yes"}
    assert pod.tolerations == [{"key": "a"}, {"key": "vm"}]
    assert spec["tolerations"] == [{"key": "a"}]


def test_an_export_keeps_the_priority_that_it_was_given():
    spec, high = (
        {"priorityClassName": "high", "priority": 5},
        named("PriorityClass", "high", value=9),
    )
    assert pod_of(spec, [high]).priority == 9
    assert pod_of(spec, [high], as_written=True).priority == 5
    assert pod_of({"priorityClassName": "high"}).priority is None


@pytest.mark.parametrize(
    ("minor", "stanza", "qos"),
    [
        (33, {}, QoS.Guaranteed),
        (34, {}, QoS.BestEffort),
        (37, {}, QoS.Guaranteed),
        (34, {"requests": FIXED["limits"]}, QoS.Burstable),
        (37, {"requests": FIXED["limits"]}, QoS.Guaranteed),
    ],
)
def test_pod_level_resources_by_version(minor, stanza, qos):
    assert pod_of({"resources": stanza}, version=Version(minor)).qos == qos


@pytest.mark.parametrize(("minor", "cpu"), [(28, "1"), (29, "2")])
def test_a_sidecar_adds_to_the_request_once_there_are_sidecars(minor, cpu):
    sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": FIXED}
    pod = pod_of({"initContainers": [sidecar]}, version=Version(minor))
    assert str(pod.scheduled_requests()["cpu"]) == cpu


def test_the_causes_of_a_class_are_the_fields_that_fall_short():
    resources = {"requests": {"cpu": "500m"}, "limits": {"cpu": "1"}}
    pod = pod_of({"initContainers": [{"name": "setup", "resources": resources}]})
    assert [cause[1:] for cause in qos_causes(pod)] == [
        (
            "requests",
            "cpu",
            "init container `setup` has a cpu request of 500m and a cpu limit of 1",
        ),
        ("limits", "memory", "init container `setup` has no memory request or limit"),
    ]
    assert {cause.container for cause in qos_causes(pod_of({"resources": {}}))} == {None}


@pytest.mark.parametrize(
    ("item", "path"),
    [
        (limit_range("a", max={"cpu": "lots"}), ("spec", "limits", 0, "max", "cpu")),
        (named("LimitRange", "a", spec={"limits": {}}), ("spec", "limits")),
        (named("ResourceQuota", "a", spec={"hard": []}), ("spec", "hard")),
        (named("PriorityClass", "a", value="high"), ("value",)),
        (named("RuntimeClass", "a", overhead={"podFixed": 1}), ("overhead", "podFixed")),
    ],
)
def test_a_malformed_context_object_names_its_field(item, path):
    with pytest.raises(ShapeError) as raised:
        check_context_object(item)
    assert raised.value.path == path


@pytest.mark.parametrize(("injected_in", "containers"), [("shop", 2), ("default", 1)])
def test_a_pod_without_a_namespace_is_injected_as_in_the_contexts(injected_in, containers):
    injections = (Injection({"name": "proxy"}, namespaces=(injected_in,)),)
    assert len(pod_of(injections=injections, namespace="shop").all_containers) == containers
