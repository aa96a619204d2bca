import json

import pytest

from tests.model.topology.builders import NIC, STATIC_MEMORY, container, manifest, profile
from tests.model.topology.examples import recorded

ANSWERS = {
    "nic-on-the-busy-side": ["1-2,9-10", "TopologyAffinityError"],
    "third-replica-stranded": ["1-5,17-21", "8-12,24-28", "TopologyAffinityError"],
    "init-container-ties-app": ["1-13,33-45", "TopologyAffinityError"],
    "memory-wider-than-cpu": ["TopologyAffinityError", None],
    "odd-cpus-on-whole-cores": ["SMTAlignmentError", "1-6,17-22"],
}
BARE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "bare"},
    "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}},
}


def deployment(replicas, *containers):
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": list(containers)}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": spec,
    }


@pytest.fixture
def place(cli, write):
    def run(nodes, workloads, *options):
        files = (
            write(name, "".join(f"---\n{json.dumps(each)}\n" for each in documents))
            for name, documents in (("pods.yaml", workloads), ("nodes.yaml", nodes))
        )
        return cli("place", next(files), "--nodes", next(files), *options)

    return run


@pytest.mark.parametrize("example", ANSWERS)
def test_examples(cli, root, example):
    folder = root / "examples/topology" / example
    ran = cli("place", folder / "pods.yaml", "--nodes", folder / "node.yaml", "--format", "json")
    entries = ran.json["placements"]
    assert ran.status == 1
    assert [e["reason"] or e["containers"]["app"]["cpus"] for e in entries] == ANSWERS[example]
    assert all(entry["because"] and entry["remedies"] for entry in entries if entry["reason"])


@pytest.mark.parametrize("case", recorded("admission.jsonl")[::25], ids=lambda case: case["id"])
def test_the_whole_command_agrees_with_the_kubelet(place, case):
    entries = place([case["node"]], case["pods"], "--format", "json").json["placements"]
    for entry, expected in zip(entries, case["expected"], strict=True):
        stable = expected.keys() - {"message", "deviceTieBreak"}
        assert {key: entry[key] for key in stable} == {key: expected[key] for key in stable}
        assert entry["node"] == "n"
    status = 0 if all(entry["admitted"] for entry in entries) else 1
    assert place([case["node"]], case["pods"]).status == status


def test_draws_cpus_memory_and_devices_by_their_holder(place):
    worker = profile(2, "restricted", [(NIC, 2, [1]), (NIC, 1, [])], **STATIC_MEMORY)
    pods = [manifest(container(3, "4Gi"), name="db"), manifest(container(2, "8Gi", nic=1))]
    ran = place([worker], pods)
    assert ran.status == 0
    assert ran.out.splitlines()[5:-2] == [
        "n: kubelet 1.34, topology policy restricted, static CPUs, static memory",
        "+- NUMA node 0, socket 0 -------------------------------------------------+",
        "| cpu              ## AA A. ..                       3 of 8 free          |",
        "| memory           #AAAAAAAA.......................  12188Mi of 16Gi free |",
        "+- NUMA node 1, socket 1 -------------------------------------------------+",
        "| cpu              BB .. .. ..                       6 of 8 free          |",
        "| memory           BBBBBBBBBBBBBBBB................  8Gi of 16Gi free     |",
        "| example.com/nic  B.                                1 of 2 free          |",
        "+- Without affinity ------------------------------------------------------+",
        "| example.com/nic  .                                 1 of 1 free          |",
        "+-------------------------------------------------------------------------+",
        "  A db   B p   # reserved   . free",
    ]


def test_replicas_that_fit_against_what_the_scheduler_believes(place):
    out = place([profile(reservedSystemCPUs="0,1,8,9")], [deployment(5, container(4))]).out
    assert "web-2, web-3 and web-4: refused by n with TopologyAffinityError" in out
    assert "the Deployment then re-creates the failed pod in a loop" in out
    assert "give container `app` 3 CPUs instead of 4" in out
    assert "Deployment web: 2 of 5 replicas would run; the scheduler sees room for 3 of them" in out


def test_several_nodes(place):
    nodes = [profile(4, name="strict"), profile(2, "none", name="lax")]
    pods = [manifest(container(10), name="wide"), manifest(container(40), name="huge")]
    wide, huge = place(nodes, pods, "--format", "json").json["placements"]
    assert (wide["node"], wide["remedies"][0]) == ("strict", "send it to lax")
    assert (huge["node"], huge["admitted"], huge["reason"]) == (None, False, "Unschedulable")
    assert "lax: the pod requests 40 CPUs, and the node has 14" in huge["because"]


def test_nodes_that_differ_a_little_share_a_line(place):
    def bare(index):
        amounts = {"cpu": "4", "memory": f"{8_000_000 + index}Ki", "pods": "110"}
        return BARE | {"metadata": {"name": f"n{index:02}"}, "status": {"allocatable": amounts}}

    def reasons(*size):
        ran = place(map(bare, range(30)), [manifest(container(*size))], "--format", "json")
        return ran.json["placements"][0]["because"][1:]

    assert reasons(5) == ["n00, n01, n02 and 27 more: the pod requests 5 CPUs, and the node has 4"]
    assert reasons(1, "9Gi") == [
        "n00, n01, n02 and 27 more: the pod requests 9Gi of memory, "
        "and none has more than 8000029Ki left"
    ]


def test_says_when_the_api_server_refuses_the_pod_first(place):
    twins = [manifest(container(2), container(2))]
    ran = place([profile()], twins)
    assert ran.status == 1
    assert "Pod p: the API server refuses it" in ran.out
    (entry,) = place([profile()], twins, "--format", "json").json["placements"]
    assert "`app`" in entry["apiServerRefusals"][0]
    classless = manifest(container(2), priority=5, overhead={"cpu": "100m"})
    assert place([profile()], [classless]).status == 0


def test_devices_and_hugepages_that_no_export_lists_are_unknown(cli, write, root):
    worker = root / "examples/nodes/worker-1"
    exports = [worker / name for name in ("lscpu.txt", "numactl.txt", "configz.json")]
    built = write("built.yaml", cli("nodes", *exports, "--name", "worker-1").out)
    pod = write("pod.json", json.dumps(manifest(container(2, nic=1))))
    ran = cli("place", pod, "--nodes", built)
    assert ran.status == 2
    assert f"nothing gives the {NIC} of `worker-1`" in ran.err
    assert cli("check", pod, "--nodes", built).status == 0
    assert (
        "node-too-small" in cli("check", pod, "--nodes", built, "--nodes", worker / "node.yaml").out
    )


def test_a_node_of_unknown_size_admits_nothing(place):
    settings = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
    burstable = manifest({"name": "app", "image": "app:1", "resources": {"requests": {"cpu": 900}}})
    assert (
        place([settings], [burstable], "--format", "json").json["placements"][0]["admitted"] is None
    )


def test_says_where_the_kubelet_picks_at_random(place):
    worker = profile(2, "none", [(NIC, 1, [0]), (NIC, 1, [1])])
    assert f"picks at random among {NIC}" in place([worker], [manifest(container(1, nic=1))]).out


def test_the_version_selects_the_behaviour(place):
    pair = [manifest(container(6), container(6, name="second"))]
    nodes = [profile(topologyManagerScope="pod")]
    assert place(nodes, pair).status == 1
    assert place(nodes, pair, "--kube-version", "1.18").status == 0


def test_a_bare_node_admits_nothing_that_topology_could_refuse(place):
    ran = place([BARE], [deployment(2, container(3))], "--format", "json")
    assert ran.status == 1
    assert "NUMA layout" in ran.json["placements"][0]["notEvaluated"]
    assert [each["admitted"] for each in ran.json["placements"]] == [None, False]
    burstable = manifest({"name": "app", "image": "app:1", "resources": {"requests": {"cpu": 1}}})
    ran = place([BARE], [burstable])
    assert ran.status == 0
    assert "Topology was not evaluated on bare" in ran.out


def test_cpu_ids_are_not_invented_for_a_node_in_use(place):
    busy = profile()
    busy["spec"]["numaNodes"][0]["inUse"] = {"cpu": 4}
    (entry,) = place([busy], [manifest(container(4))], "--format", "json").json["placements"]
    assert entry["containers"]["app"]["cpus"] is None
    assert entry["containers"]["app"]["cpuCounts"] == {"1": 4}


def test_an_operators_boost_is_what_gets_placed(place):
    policy = {"containerName": "app", "percentageIncrease": {"value": 100}}
    boost = {
        "apiVersion": "autoscaling.x-k8s.io/v1alpha1",
        "kind": "StartupCPUBoost",
        "metadata": {"name": "double"},
        "spec": {
            "resourcePolicy": {"containerPolicies": [policy]},
            "durationPolicy": {"fixedDuration": {"unit": "Seconds", "value": 30}},
        },
    }
    assert "wants 10 CPUs" in place([profile()], [manifest(container(5)), boost]).out


def test_limits_and_missing_nodes(place, cli):
    ran = place([profile()], [deployment(10**9, container(1))])
    assert ran.status == 2
    assert "past the limit of 300,000" in ran.err
    assert "no nodes" in cli("place", "pods.yaml").err
    ran = place([profile(24)], [manifest(container(1))])
    assert ran.status == 2
    assert "past the limit of 20" in ran.err


def test_names_cannot_drive_the_terminal(place):
    out = place([profile()], [manifest(container(2), name="a\x1b[2J\nb")]).out
    assert "\x1b" not in out
    assert "a\\x1b[2J\\nb: admitted" in out


def test_says_when_the_kubelet_admits_what_the_scheduler_would_not_send(place):
    ran = place([profile()], [manifest(container(1, absent=1))])
    assert "p: admitted by n" in ran.out
    assert "would leave 1 pod Pending" in ran.out


def anti_affinity(selector):
    terms = {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": selector}]}
    return {"podAntiAffinity": terms}


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        (manifest(), "at least one container"),
        (manifest(container(-2)), "limits.cpu` must be zero or more"),
        (manifest(container(1), affinity=anti_affinity({"matchLabels": [1]})), "must be a mapping"),
    ],
)
def test_a_pod_that_cannot_exist_is_an_error_with_its_place(place, pod, words):
    ran = place([profile()], [pod])
    assert ran.status == 2
    assert words in ran.err
    assert "pods.yaml:2" in ran.err


def test_an_absurd_size_is_only_a_refusal(place):
    assert place([profile()], [manifest(container("1e900", "1e900"))]).status == 1


@pytest.mark.parametrize(
    ("spec", "effect", "reason"),
    [
        ({"nodeSelector": {"pool": "edge"}}, "NoSchedule", "NodeAffinity"),
        ({"nodeName": "elsewhere"}, "NoSchedule", "NodeName"),
        ({}, "NoExecute", "TaintToleration"),
        ({}, "NoSchedule", None),
    ],
)
def test_a_single_node_gives_its_kubelets_verdict(place, spec, effect, reason):
    only = profile()
    only["spec"]["taints"] = [{"key": "dedicated", "effect": effect}]
    ran = place([only], [manifest(container(1), **spec)], "--format", "json")
    assert [(each["node"], each["reason"]) for each in ran.json["placements"]] == [("n", reason)]


def test_what_was_not_rendered_is_named(cli, write):
    write("repo/web.json", deployment(1, container(1)))
    write("repo/db/Chart.yaml", "name: db")
    for name in "db/templates/a.yaml", "db/templates/more/b.yaml", "job.yaml":
        write(f"repo/{name}", "apiVersion: v1\nkind: Pod\n{{- include . }}\n")
    arguments = "place", "repo", "--nodes", write("node.json", BARE)
    write("repo/more.json", deployment("${REPLICAS}", container(1)))
    unseen = ["the chart repo/db", "the template repo/job.yaml", "the template repo/more.json"]
    assert cli(*arguments, "--format", "json").json["unseen"] == unseen
    assert "the chart repo/db" in cli(*arguments).out
