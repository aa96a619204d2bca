from collections import Counter
from random import Random

import pytest

from policyengine.model.scheduler.drain import drains
from policyengine.model.scheduler.forecast import Forecast
from policyengine.model.scheduler.node_groups import more_nodes
from policyengine.model.scheduler.replicas import Replicas
from tests.model.scheduler.clusters import (
    ZONE,
    affinity,
    budget,
    cluster_of,
    counts,
    node,
    places,
    running,
    spread,
    thing,
    workload,
)
from tests.model.topology.builders import container, manifest, profile

HIGH = thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)


def shown(*objects, **options):
    return Forecast(cluster_of(objects, **options)).shown


def story(*objects):
    simulation = shown(*objects)
    return [
        (each.node, each.placement and each.placement.refusal and each.placement.refusal.reason)
        for made in simulation.cluster.workloads
        for each in Replicas(simulation, made).pods
    ]


def pinned(name, replicas, cpu, kind="Deployment", **spec):
    return workload(name, replicas, kind=kind, containers=[container(cpu)], **spec)


def test_a_refused_replica_comes_back_to_the_node_that_refused_it():
    nodes = profile(4, name="strict"), profile(2, "none", name="lax")
    assert story(*nodes, pinned("web", 2, 10)) == [("strict", "TopologyAffinityError")] * 2


def test_the_replacement_of_a_refused_replica_finds_an_equally_good_node():
    nodes = profile(name="a"), profile(2, "none", name="b")
    assert story(*nodes, pinned("web", 1, 10)) == [("b", None)]


def test_node_name_bypasses_the_scheduler():
    nodes = [profile(2, "none", name=name) for name in "ab"]
    assert story(*nodes, manifest(container("14500m"), nodeName="b")) == [("b", "OutOfcpu")]


def test_a_daemon_set_has_a_pod_for_each_node():
    nodes = profile(name="a"), profile(1, name="b"), profile(2, "none", name="c")
    found = story(*nodes, pinned("agent", 1, 10, "DaemonSet"))
    assert found == [("a", "TopologyAffinityError"), (None, None), ("c", None)]


def test_an_export_counts_each_pod_once():
    replica_set = workload("web-5d4", 2, kind="ReplicaSet")
    replica_set["metadata"]["ownerReferences"] = [{"kind": "Deployment", "name": "web"}]
    simulation = shown(
        *(node("a"), node("b"), workload("web", 3), replica_set),
        workload("agent", kind="DaemonSet"),
        running("web-5d4-x", "a", owner="ReplicaSet/web-5d4"),
        running("web-5d4-y", "a", owner="ReplicaSet/web-5d4", phase="Failed"),
        running("agent-x", "a", owner="DaemonSet/agent"),
    )
    assert counts(places(simulation)) == {"web-5d4-x": 1, "web": 2, "agent-x": 1, "agent": 1}


def test_what_a_node_has_in_use_is_not_counted_again_for_its_running_pods():
    busy = profile()
    busy["spec"]["numaNodes"][0]["inUse"] = {"cpu": 6}
    objects = busy, running("db", "n", containers=[container(6)]), workload("web", 9)
    assert counts(places(shown(*objects))) == {"db": 1, "web": 8}
    assert counts(places(shown(busy, objects[2]))) == {"web": 8}


def test_a_victim_with_a_controller_looks_for_another_node():
    urgent = workload("urgent", cpu=4, priorityClassName="high")
    nodes = node("a"), node("b", 2)
    assert places(shown(*nodes, HIGH, urgent, running("old", "a"))) == {"urgent": ["a"]}
    managed = running("old", "a", owner="ReplicaSet/x")
    assert places(shown(*nodes, HIGH, urgent, managed)) == {"urgent": ["a"], "old": ["b"]}


def test_a_stateful_set_stops_at_its_first_pending_pod():
    claim = thing("v1", "PersistentVolumeClaim", "data-db-1", spec={"volumeName": "far"})
    volume = thing("v1", "PersistentVolume", "far", {ZONE: "elsewhere"})
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    for policy, pods in ("OrderedReady", 1), ("Parallel", 2):
        db = workload(
            "db", 3, kind="StatefulSet", outer=templates | {"podManagementPolicy": policy}
        )
        assert counts(places(shown(node("a", zone="a"), claim, volume, db))) == {"db": pods}


def test_a_new_volume_is_made_where_its_class_allows():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    fast = thing("storage.k8s.io/v1", "StorageClass", "fast", allowedTopologies=allowed)
    template = {"metadata": {"name": "data"}, "spec": {"storageClassName": "fast"}}
    db = workload("db", 2, kind="StatefulSet", outer={"volumeClaimTemplates": [template]})
    assert places(shown(node("a", zone="a"), node("b", zone="b"), fast, db)) == {"db": ["b", "b"]}


@pytest.mark.parametrize(("read_only", "pods"), [(False, 1), (True, 2)])
def test_a_disk_is_shared_only_by_readers(read_only, pods):
    disk = {"name": "d", "gcePersistentDisk": {"pdName": "one", "readOnly": read_only}}
    assert counts(places(shown(node("a"), workload("db", 2, volumes=[disk])))) == {"db": pods}


def test_an_autoscaler_bounds_the_replicas():
    target = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    bounds = {"minReplicas": 2, "maxReplicas": 3}
    scaler = thing("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=target | bounds)
    objects = node("a"), workload("web"), scaler
    assert [len(shown(*objects, at_max=most).node_of) for most in (False, True)] == [2, 3]


@pytest.mark.parametrize(
    ("budgets", "replicas", "blocked", "pending"),
    [
        ([], 2, "", ()),
        ([budget("web", minAvailable=2)], 2, "does not let a pod of web go", ()),
        ([budget("web", maxUnavailable=1)], 4, "", ()),
        ([budget("web", maxUnavailable=1)], 5, "", ("web",)),
        ([budget("web", maxUnavailable=1)], 6, "does not let a pod of web go", ("web",)),
        ([budget("web", name, maxUnavailable=1) for name in "xy"], 2, "budgets x and y", ()),
    ],
)
def test_a_drain_goes_on_while_replacements_keep_the_budget(budgets, replicas, blocked, pending):
    simulation = shown(node("a"), node("b"), workload("web", replicas), *budgets)
    before = dict(simulation.node_of)
    first, _ = drains(simulation)
    assert blocked in "".join(first.blocked)
    assert (bool(first.blocked), first.pending) == (bool(blocked), pending)
    assert simulation.node_of == before


def test_more_nodes_bring_their_daemons_and_keep_the_zones_even():
    nodes = [node(zone, zone=zone) for zone in "abc"]
    objects = workload("agent", kind="DaemonSet"), workload("web", 15, **spread("web"))
    assert more_nodes(shown(*nodes, *objects)) == ({"a": 3}, 0)
    assert more_nodes(shown(*nodes, workload("web", 4, **affinity("web", ZONE)))) == ({}, 1)
    assert more_nodes(shown(*nodes, workload("web", 4))) is None


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_fleet_breaks_no_constraint_and_leaves_no_pod_that_fits(seed):
    dice = Random(seed)
    cpus = {f"n{at:03}": dice.choice((2, 4, 8)) for at in range(150)}
    zones = {name: dice.choice("abc") for name in cpus}
    sizes = {f"w{at}": dice.choice((1, 2, 3)) for at in range(18)}
    rules = {name: (affinity, spread, lambda _: {})[at % 3] for at, name in enumerate(sizes)}
    objects = [node(name, cpu, zone=zones[name]) for name, cpu in cpus.items()]
    objects += [workload(name, 25, cpu, **rules[name](name)) for name, cpu in sizes.items()]
    found = places(shown(*objects))
    dice.shuffle(objects)
    assert places(shown(*objects)) == found
    free = Counter(cpus)
    for name, nodes in found.items():
        free.subtract(nodes * sizes[name])
    assert min(free.values()) >= 0
    assert 0 < sum(map(len, found.values())) < 25 * len(sizes)
    for name, size in sizes.items():
        nodes, roomy = found.get(name, []), {each for each in cpus if free[each] >= size}
        by_zone = {zone: sum(zones[each] == zone for each in nodes) for zone in "abc"}
        if rules[name] is affinity:
            assert len(set(nodes)) == len(nodes)
            roomy -= set(nodes)
        if rules[name] is spread:
            assert max(by_zone.values()) - min(by_zone.values()) <= 1
            roomy = {each for each in roomy if by_zone[zones[each]] == min(by_zone.values())}
        assert len(nodes) == 25 or not roomy


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("mark", "created", "zone"),
    [("", "2024", "a"), ("", "2025", "b"), ("", None, "b"), (".beta", "2025", "b")],
)
def test_the_default_class_is_the_newest_and_then_the_first_by_name(order, mark, created, zone):
    def default(name, mark, created):
        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": [name]}]}]
        item = thing("storage.k8s.io/v1", "StorageClass", name, allowedTopologies=allowed)
        marks = {f"storageclass{mark}.kubernetes.io/is-default-class": "true"}
        item["metadata"] |= {"annotations": marks, "creationTimestamp": created}
        return item

    classes = [default("a", "", "2024"), default("b", mark, created)][::order]
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    db = workload("db", kind="StatefulSet", outer=templates)
    assert places(shown(node("a", zone="a"), node("b", zone="b"), *classes, db)) == {"db": [zone]}


def test_a_full_node_also_names_the_next_obstacle(cli, write, root):
    folder = root / "examples" / "scheduling"
    apps = write(
        "a.yaml", (folder / "apps.yaml").read_text().replace("replicas: 12", "replicas: 6")
    )
    out = cli("place", apps, "--nodes", folder / "nodes.yaml", "--lose", "general-b").out
    assert "even with room, general-a and general-c: the pod's anti-affinity" in out
