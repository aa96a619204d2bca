import itertools
import json
import pickle
from pathlib import Path

import pytest
import yaml

from policyengine.base.errors import Error, MissingContext
from policyengine.manifests.manifest import Manifest
from policyengine.model.node import DeviceGroup, Taint, Unknown
from policyengine.model.versions import Version
from policyengine.nodes.load import load_fleet
from policyengine.nodes.sources import read_nodes
from tests.fuzzing import paths_in, replaced
from tests.nodes.node_documents import (
    BUSY,
    CNF,
    HARDWARE,
    STATIC,
    config,
    document,
    node,
    openshift,
    performance,
    profile,
    topology,
)

ROOT = Path(__file__).parents[2]
WORKER = ROOT / "examples/nodes/worker-1"


def load(*documents, discovered=()):
    """The nodes, which must be the same in every order of the documents."""
    first, *others = (
        load_fleet(map(Manifest.of, order), Version(), map(Manifest.of, discovered)).nodes
        for order in itertools.permutations(documents)
    )
    assert all(other == first for other in others)
    return first


def from_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return load_fleet(read_nodes([directory]), Version()).nodes


def test_every_recorded_start_and_refusal_agrees():
    lines = (ROOT / "tests/cases/kubelet_starts.jsonl").read_text().splitlines()
    assert len(lines) > 100
    for case in map(json.loads, lines):
        if case["id"] == "unknown-key":
            continue  # The kubelet ignores a misspelt setting; a profile refuses it.
        case["node"]["spec"]["kubeletVersion"] = case["kubeletVersion"]
        try:
            found = {name: str(each) for name, each in load(case["node"])[0].allocatable.items()}
        except Error:
            found = None
        assert found == case.get("allocatable"), (case["id"], case["kubeletVersion"])


@pytest.mark.parametrize(
    ("numbering", "cores"),
    [
        ("blocks", ((2, 6), (3, 7))),
        ("interleaved", ((1, 5), (3, 7))),
        ("adjacent", ((4, 5), (6, 7))),
    ],
)
def test_the_short_form_numbers_cpus(numbering, cores):
    [found] = load(profile(hardware=HARDWARE | {"numbering": numbering}))
    assert (found.numa_nodes[1].cores, found.numa_nodes[1].socket) == (cores, 1)
    assert not found.unknown


def test_a_bare_node_names_the_export_that_it_lacks():
    [found] = load(node(spec={"unschedulable": True}, more={"example.com/gpu": "2"}))
    assert str(found.allocatable["cpu"]) == "6"
    assert found.taints == (Taint("node.kubernetes.io/unschedulable", "", "NoSchedule"),)
    assert found.unlocated == {"example.com/gpu"}
    with pytest.raises(MissingContext, match="lscpu -p"):
        found.need(Unknown.numa)
    with pytest.raises(MissingContext, match="configz"):
        found.need(Unknown.kubelet)


def test_a_resource_topology_gives_policies_reservations_and_use():
    [found] = load(BUSY)
    kubelet, first = found.kubelet, found.numa_nodes[0]
    assert (kubelet.cpu_policy, kubelet.memory_policy) == ("static", "Static")
    assert kubelet.topology_policy == "restricted"
    assert len(kubelet.reserved_cpus & first.cpus) == len(kubelet.reserved_cpus) == 2
    assert kubelet.reserved_memory == {0: {"memory": 2**30}}
    assert first.in_use == {"cpu": 1, "memory": 2**30, "example.com/nic": 1}
    assert first.distances == (10, 21)
    assert [str(found.allocatable[name]) for name in ("cpu", "memory")] == ["6", "29Gi"]
    assert found.unknown == {Unknown.cores, Unknown.options}


def test_the_older_policy_field_and_zones_without_memory():
    zone = {"cpu": (4, 3, 3)}
    [found] = load(topology(zone, zone, topologyPolicies=["SingleNUMANodePodLevel"]))
    assert found.kubelet.topology_policy == "single-numa-node"
    assert (found.kubelet.topology_scope, found.kubelet.memory_policy) == ("pod", "None")
    assert not found.states("memory")


def test_zones_without_cpus_give_no_layout():
    [found] = load(topology({"example.com/nic": (2, 2, 2)}, {}), node())
    assert Unknown.numa in found.unknown
    assert str(found.allocatable["example.com/nic"]) == "2"


def test_real_reserved_ids_are_not_applied_to_stand_in_cpus():
    [found] = load(BUSY, node(more={"example.com/token": "3"}), config(**STATIC))
    assert found.kubelet.reserved_cpus <= found.numa_nodes[0].cpus
    assert found.kubelet.topology_policy == "restricted"
    assert DeviceGroup("example.com/token", 3) in found.devices
    assert found.unknown == {Unknown.cores}


def test_a_profile_describes_every_node_that_it_selects():
    pool = profile("edge", nodeSelector={"pool": "edge"}, hardware=HARDWARE, kubelet=STATIC)
    found = load(pool, node("a", {"pool": "edge"}), node("b", {"pool": "edge"}), node("c"))
    assert [(each.name, len(each.numa_nodes)) for each in found] == [("a", 2), ("b", 2), ("c", 0)]
    [alone] = load(pool)
    assert (alone.name, alone.labels["pool"]) == ("edge", "edge")


def test_a_named_configuration_goes_to_its_node_and_a_nameless_one_to_the_rest():
    named = config(metadata={"name": "a"}, maxPods=5)
    found = load(node("a"), node("b"), named, {"kubeletconfig": {"maxPods": 7}})
    assert [each.kubelet.max_pods for each in found] == [5, 7]


def test_files_are_joined_by_their_names(tmp_path):
    files = {f"{name}.json": node(name) for name in ("w-1", "w-10", "w-2")}
    files |= {
        name: {"kubeletconfig": {"maxPods": pods}}
        for name, pods in [("configz-w-1.json", 1), ("w-10.configz.json", 10), ("w-2/c.json", 2)]
    }
    assert [each.kubelet.max_pods for each in from_files(tmp_path, files)] == [1, 10, 2]


def test_machines_that_nothing_names_take_the_names_of_their_files(tmp_path):
    lscpu, numactl = ((WORKER / f"{name}.txt").read_text() for name in ("lscpu", "numactl"))
    files = {"a.lscpu": lscpu, "numactl-a.txt": numactl, "b/lscpu.txt": lscpu, "b/numactl": numactl}
    found = from_files(tmp_path, files | {"kubelet.yaml": config(**STATIC)})
    assert [each.name for each in found] == ["a", "b"]
    assert all(each.unknown == {Unknown.devices} for each in found)


def test_a_performance_profile_implies_its_settings():
    pages = {
        "defaultHugepagesSize": "1G",
        "pages": [{"count": 3}, {"size": "2M", "count": 512, "node": 1}],
    }
    tuned = performance(
        numa={"topologyPolicy": "single-numa-node"},
        hugepages=pages,
        cpu={"reserved": "0,4", "offlined": "3,7"},
    )
    [found] = load(tuned, profile(hardware=HARDWARE))
    assert found.kubelet.cpu_options == {"full-pcpus-only"}
    assert found.kubelet.reserved_memory == {0: {"memory": 1100 * 2**20}}
    assert [numa.hugepages for numa in found.numa_nodes] == [
        {"hugepages-1Gi": 2**31},
        {"hugepages-1Gi": 2**30, "hugepages-2Mi": 2**30},
    ]
    assert found.cpus == {0, 1, 2, 4, 5, 6}
    assert CNF.items() <= found.labels.items()


def test_the_snippet_of_a_performance_profile_changes_the_reservation():
    tuned = performance(numa={"topologyPolicy": "restricted"})
    snippet = json.dumps({"systemReserved": {"memory": "1Gi"}})
    tuned["metadata"]["annotations"] = {"kubeletconfig.experimental": snippet}
    [found] = load(tuned)
    assert found.kubelet.reserved_memory == {0: {"memory": 1624 * 2**20}}
    assert Unknown.numa in found.unknown


def test_openshift_configurations_select_nodes_through_pools():
    worker = {"node-role.kubernetes.io/worker": ""}
    pool = document(
        "machineconfiguration.openshift.io/v1",
        "MachineConfigPool",
        "cnf",
        {"tuning": "on"},
        spec={"nodeSelector": {"matchLabels": CNF}},
    )
    found = load(
        node("a", worker | CNF),
        node("b", worker),
        pool,
        openshift("cnf", {"tuning": "on"}, cpuManagerPolicy="static"),
        openshift(
            "more", {"pools.operator.machineconfiguration.openshift.io/worker": ""}, maxPods=9
        ),
    )
    settings = [(each.kubelet.cpu_policy, each.kubelet.max_pods) for each in found]
    assert settings == [("static", 250), ("none", 9)]


@pytest.mark.parametrize(
    "fragment",
    [
        config(cpuManagerPolicy="static"),
        config(maxPods="many"),
        performance(),
        document("v1", "Node", "stub", {"pool": "edge"}),
        document("v1", "Node", "broken", spec={"taints": "none"}),
        node() | {"apiVersion": "longhorn.io/v1beta2"},
    ],
)
def test_fragments_among_the_workloads_make_no_node(fragment):
    assert load(discovered=[fragment]) == []
    assert load(node("a"), discovered=[fragment]) == load(node("a"))


def test_a_profile_among_the_workloads_replaces_the_given_one():
    [found] = load(profile(hardware=HARDWARE), discovered=[profile(capacity={"cpu": 2})])
    assert str(found.capacity["cpu"]) == "2"


def test_a_fragment_among_the_workloads_does_not_spoil_a_node():
    [found] = load(discovered=[node(), config(cpuManagerPolicy="static")])
    assert Unknown.kubelet in found.unknown


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([node(), node(more={"cpu": "9"})], "described twice"),
        ([node(), config(maxPods=1), config(maxPods=2)], "described twice"),
        ([node(labels={"pool": "a"}), performance()], "selects none of the nodes"),
        ([node(more={"cpu": "16"}), profile(hardware=HARDWARE)], "16 CPUs, but 8"),
        ([BUSY, profile(hardware=HARDWARE | {"sockets": 1})], "CPUs by NUMA node"),
        ([topology({"cpu": (4, 2, 3)})], "available <= allocatable"),
        ([profile(hardware=HARDWARE | {"coresPerNumaNode": 10**9})], "8192 CPUs"),
        ([profile(numaNodes=[{"id": 0, "cores": ["0-99999"]}])], "limit of 8192"),
        ([profile(numaNodes=[{"id": 64, "cores": ["0"]}])], "limit of 63"),
        ([profile(devices=[{"resource": "a.io/b", "count": 10**9}])], "limit of 100000"),
    ],
)
def test_refusals(documents, message):
    with pytest.raises(Error, match=message):
        load(*documents)


PROFILE = """\
apiVersion: policyengine/v1
kind: NodeProfile
metadata: {name: edge}
spec:
  numaNodes:
    - {id: 0, socket: 0, cores: ["0,4", "1,5"], memory: 32Gi}
    - {id: 1, socket: 1, cores: ["2,6", "3,7"], memory: 16Gi}
  devices:
    - {resource: example.com/nic, count: 2, numaNodes: [0]}
  kubelet:
    cpuManagerPolicy: static
    reservedSystemCPUs: "0,4"
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('"3,7"', '"3,5"', 7, "CPU 5 is listed twice"),
        ("id: 1", "id: 0", 7, "NUMA node 0 is listed twice"),
        ("[0]", "[2]", 9, "no NUMA node 2"),
        ("16Gi", "16GB", 7, "a quantity"),
        ("16Gi", "16Gi, hugepages: {hugepages-1Gi: 17Gi}", 7, "no more than the memory"),
        ("16Gi", "16Gi, hugepages: {hugepages-1Gi: 4}", 7, "multiple of 1Gi"),
        ("16Gi", "16Gi, hugepages: {1Gi: 4Gi}", 7, "look like `hugepages-1Gi`"),
        ("16Gi", "16Gi, distances: [10]", 7, "2 numbers"),
        ("16Gi", "16Gi, inUse: {cpu: 5}", 7, "at most the 4"),
        ("count: 2", "cuont: 2", 9, "did you mean `count`"),
        ("count: 2", "count: two", 9, "a whole number"),
        ("cpuManagerPolicy", "cpuManagerPolcy", 11, "did you mean `cpuManagerPolicy`"),
        ("static", "Static", 11, "`none` or `static`"),
        ('CPUs: "0,4"', 'CPUs: "8"', 12, "lacks: 8"),
        ('reservedSystemCPUs: "0,4"', "maxPods: 9", 11, "needs a reserved CPU"),
    ],
)
def test_an_impossible_node_gets_one_error_with_file_and_line(tmp_path, old, new, line, message):
    with pytest.raises(Error, match=message) as caught:
        from_files(tmp_path, {"edge.yaml": PROFILE.replace(old, new)})
    [error] = caught.value.errors
    assert (error.file, error.line) == (str(tmp_path / "edge.yaml"), line)


def test_a_fault_is_reported_in_the_file_that_holds_it(tmp_path):
    settings = "kubeletconfig:\n  maxPods: 9\n  reservedSystemCPUs: '64'\n"
    with pytest.raises(Error) as caught:
        from_files(tmp_path, {"n.json": profile(hardware=HARDWARE), "configz.yaml": settings})
    assert (Path(caught.value.file).name, caught.value.line) == ("configz.yaml", 3)


def test_a_path_without_nodes_is_refused(tmp_path):
    with pytest.raises(Error, match="describes no node"):
        from_files(tmp_path, {"pod.yaml": "{apiVersion: v1, kind: Pod}"})


@pytest.mark.parametrize("wrong", [None, -1, 2.0, "x", [], [None], [[]], {"x": {}}, True])
def test_a_wrong_value_anywhere_is_a_node_or_an_error(wrong):
    pages = {"pages": [{"size": "1G", "count": 1, "node": 0}]}
    taints = {"taints": [{"key": "a", "value": "b", "effect": "NoExecute"}]}
    sets = [
        [yaml.safe_load(PROFILE.replace("edge", "n")), BUSY],
        [topology({"cpu": (4, 2, 1)}, topologyPolicies=["RestrictedPodLevel"])],
        [node(labels=CNF, spec=taints), profile(hardware=HARDWARE), performance(hugepages=pages)],
        [
            node(labels=CNF),
            openshift("a", CNF, **STATIC),
            config(evictionHard={"pid.available": "1%"}),
        ],
    ]
    refused = 0
    for documents in sets:
        for path in (path for path in paths_in(documents) if len(path) > 1):
            changed = replaced(documents, path, wrong)
            try:
                load_fleet(map(Manifest.of, changed), Version())
            except Error:
                refused += 1
    assert refused


def test_a_fleet_survives_pickling():
    fleet = load_fleet(read_nodes([WORKER]), Version())
    assert pickle.loads(pickle.dumps(fleet)).pools[0].nodes == fleet.nodes
    assert (fleet.nodes[0].version.minor, fleet.nodes[0].unknown) == (33, set())


def test_openshift_fills_in_each_reservation_on_its_own():
    tuned = openshift("tuned", {"pool": "a"}, systemReserved={"memory": "2Gi"})
    (found,) = load(profile(hardware=HARDWARE), tuned)
    assert str(found.allocatable["cpu"]) == "7500m"
    assert str(found.allocatable["memory"]) == "30620Mi"


def test_a_profile_keeps_a_name_that_kubectl_would_take_for_false(tmp_path):
    written = yaml.safe_dump(profile("n", hardware=HARDWARE))
    assert [each.name for each in from_files(tmp_path, {"a.yaml": written})] == ["n"]


def test_a_misspelt_kind_does_not_make_a_pool_vanish(tmp_path):
    files = {"a.json": profile("a"), "b.json": profile("b") | {"kind": "Nodeprofile"}}
    with pytest.raises(Error, match=r"b\.json:1.*must be `NodeProfile`"):
        from_files(tmp_path, files)
