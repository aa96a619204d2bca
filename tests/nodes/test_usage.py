import json
import random
import re

import pytest

from policyengine.base.errors import Error
from policyengine.model.eviction.usage import Files, Level
from policyengine.nodes.usage import read_usage
from tests.fuzzing import damaged

MI = 2**20
TOP = "NAME   CPU(cores)   MEMORY(bytes)\nweb    5m           300Mi\n"
METRICS = {
    "metadata": {"name": "web", "namespace": "shop"},
    "containers": [
        {"name": "app", "usage": {"cpu": "4911n", "memory": "204800Ki"}},
        {"name": "proxy", "usage": {"cpu": "0", "memory": "100Mi"}},
    ],
}
TYPED = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", **METRICS}
POD = {"podRef": {"name": "web", "namespace": "shop"}, "memory": {"workingSetBytes": 300 * MI}}
WORKING_SET = "container_memory_working_set_bytes"
TARGET = {"containerName": "app", "target": {"cpu": "25m", "memory": "262144k"}}
VPA = {
    "kind": "VerticalPodAutoscaler",
    "spec": {"targetRef": {"kind": "Deployment", "name": "web"}},
    "status": {"recommendation": {"containerRecommendations": [TARGET]}},
}


def series(name, values, pod="web", container="app"):
    labels = {"pod": pod, "container": container} | ({"__name__": name} if name else {})
    return {"metric": labels, "values": [[60 * at, str(v)] for at, v in enumerate(values)]}


def matrix(*result):
    return {"status": "success", "data": {"resultType": "matrix", "result": list(result)}}


def values(pod, container, resource):
    return [value / 1e9 for value in pod.samples[container, resource].values()]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        path = tmp_path / "usage"
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        path.write_bytes(text.encode(encoding))
        return read_usage([path])

    return read


@pytest.mark.parametrize(
    ("content", "namespace"),
    [
        (TOP, None),
        ("web 5m 300Mi", None),
        ("W0102 12:00:00.123456 7 top_pod.go:265] Metrics not available for pod a\n" + TOP, None),
        ("NAMESPACE NAME CPU(cores) MEMORY(bytes)\nshop web 5m 300Mi\n", "shop"),
        ("POD NAME CPU(cores) MEMORY(bytes)\nweb app 4m 200Mi\nweb proxy 1m 100Mi\n", None),
        ("shop web app 4m 200Mi\nshop web proxy 1m 100Mi\n", "shop"),
        ("NAME CPU(cores) MEMORY(bytes) SWAP(bytes)\nweb 5m 300Mi 7Mi\n", None),
        (TOP + "       ________     ________\n       5m           300Mi\n", None),
        ("me@host:~/deploy$ kubectl top pod -n shop\n" + TOP + "me@host:~/deploy$ \n", "shop"),
        ("~/deploy on main\n\u276f k top po --namespace=shop\n" + TOP, "shop"),
        ("PS C:\\> kubectl top pods -A --no-headers\nshop web 5m 300Mi\n", "shop"),
        ("$ kubectl top pod --containers --no-headers\nweb app 5m 300Mi\n", None),
        ("```\n\x1b[1m" + TOP + "```\n", None),
        ("Every 2.0s: kubectl top pod    host: Sat Jan  2 12:00:00 2027\n\n" + TOP, None),
        ("web 5m 300Mi 0Mi\n", None),
        (matrix(series(WORKING_SET, [1, 300 * MI]), series(WORKING_SET, [9], "web", "POD")), None),
        (matrix(series(None, [300 * MI]), series(None, [MI], container="")), None),
        (TYPED, "shop"),
        ({"apiVersion": "v1", "kind": "List", "items": [TYPED]}, "shop"),
        ({"apiVersion": TYPED["apiVersion"], "kind": "PodMetricsList", "items": [METRICS]}, "shop"),
        ({"node": {"nodeName": "n"}, "pods": [POD]}, "shop"),
    ],
)
def test_every_format_gives_the_working_set(read, content, namespace):
    assert [pod[:3] for pod in read(content).pods] == [("web", namespace, 300 * MI)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("shop web-7d4b9c6f5d-x7k2p 5m 1Mi\n", ("web-7d4b9c6f5d-x7k2p", "shop")),
        ("db-0 postgres 5m 1Mi\n", ("db-0", None)),
    ],
)
def test_two_columns_of_names_are_told_apart_by_their_look(read, text, expected):
    assert read(text).pods[0][:2] == expected


@pytest.mark.parametrize("between", ["", "\nSat Jan  2 12:00:00 UTC 2027\n", "$ kubectl top pod\n"])
@pytest.mark.parametrize("header", ["", TOP.splitlines(keepends=True)[0]])
def test_each_table_is_a_sample_unless_it_is_the_same(read, header, between):
    rows = ["web 5m 300Mi\n", "web 7m 400Mi\n", "web 7m 400Mi\n", "web 6m 200Mi\n"]
    [pod] = read(between.join(header + row for row in rows)).pods
    assert (pod.memory, values(pod, "", "cpu")) == (200 * MI, [0.005, 0.007, 0.006])


def test_sources_add_up_but_a_sample_counts_once():
    later = TYPED | {"timestamp": "2027-01-02T12:01:00Z"}
    [pod] = read_usage([TYPED, TYPED, later, later]).pods
    assert values(pod, "app", "memory") == [200 * MI] * 2


def test_a_counter_becomes_a_rate_across_a_restart(read):
    [pod] = read(matrix(series("container_cpu_usage_seconds_total", [0, 30, 90, 3, 9]))).pods
    assert (values(pod, "app", "cpu"), pod.is_current) == ([0.5, 1, 0.1], False)


def test_a_pod_whose_series_ends_early_is_gone(read):
    usage = read(matrix(series(None, [MI, "NaN"], "old"), series(None, [MI, MI], "new")))
    assert [(pod.name, pod.is_current) for pod in usage.pods] == [("old", False), ("new", True)]


def test_a_recommendation(read):
    [found] = read(VPA).recommendations["Deployment", "web"]
    assert {key: str(amount) for key, amount in found.targets.items()} == {
        ("app", "cpu"): "25m",
        ("app", "memory"): "262144k",
    }


def test_any_damage_gives_usage_or_an_error(read):
    dice = random.Random(3)
    sound = [TOP + TOP, *map(json.dumps, [TYPED, VPA, matrix(series(WORKING_SET, [1, 2]))])]
    outcomes = set()
    for _ in range(200):
        words = re.split(r'("[^"]*"|\w+)', dice.choice(sound))
        words[dice.randrange(1, len(words), 2)] = dice.choice(["[]", "{}", "null", "-1", '"x"', ""])
        try:
            outcomes.add(bool(read("".join(words))))
        except Error as error:
            outcomes.add(error.file is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_saved_on_windows(read, encoding):
    assert read(TOP.replace("\n", "  \r\n"), encoding).pods[0].samples == read(TOP).pods[0].samples


def test_a_table_too_large_to_be_read_as_one_yaml_file(read):
    rows = "".join(f"web-{number:060} 5m 300Mi\n" for number in range(10_000))
    assert len(read(TOP + rows).pods) == 10_001


def test_a_summary_gives_disks_processes_and_the_node(read):
    pod = POD | {
        "containers": [{"name": "app", "rootfs": {"usedBytes": 5, "inodesUsed": 2}, "logs": {}}],
        "volume": [{"name": "scratch", "usedBytes": 7}],
        "process_stats": {"process_count": 9},
    }
    node = {
        "nodeName": "n",
        "memory": {"availableBytes": 30, "workingSetBytes": 70},
        "fs": {"availableBytes": 1, "capacityBytes": 10, "inodesFree": 2, "inodes": 20},
        "rlimit": {"maxpid": 1000, "curproc": 400},
    }
    usage = read({"node": node, "pods": [pod]})
    assert usage.pods[0][3:8] == ("n", 9, {"app": Files(5, 2)}, {}, {"scratch": Files(7)})
    assert usage.nodes["n"].levels == {
        "memory.available": Level(30, 100),
        "nodefs.available": Level(1, 10),
        "nodefs.inodesFree": Level(2, 20),
        "pid.available": Level(600, 1000),
    }


@pytest.mark.parametrize(
    ("images", "layers", "layout"),
    [(10, 10, "single"), (50, 50, "separate imagefs"), (50, 10, "split imagefs")],
)
def test_the_layout_of_the_disks(read, images, layers, layout):
    runtime = {"imageFs": {"capacityBytes": images}, "containerFs": {"capacityBytes": layers}}
    node = {"nodeName": "n", "fs": {"capacityBytes": 10}, "runtime": runtime}
    assert read({"node": node, "pods": [POD]}).nodes["n"].layout == layout


@pytest.mark.parametrize(
    ("content", "message", "line"),
    [
        ("", "holds the usage of no pod", None),
        (TOP + "db 5m lots\n", "`lots` is not an amount of memory", 3),
        (TOP + "db 5m\n", "expected 3 columns and found 2", 3),
        (TOP + "web 5m 1Mi\n", "`web` is listed twice", 3),
        ("shop web 5m 300Mi\n", "leave out `--no-headers`", 1),
        ("NAME CPU(cores) CPU(%) MEMORY(bytes) MEMORY(%)\n", "`kubectl top node`", 1),
        ("kind: NodeMetrics\n", "a `NodeMetrics` is not the usage of pods", 1),
        ("pods:\n- memory: {workingSetBytes: -1}\n", "must be a whole number", 2),
        ("pods:\n- memory: {}\n", "`pods[0].podRef.name` must be a name", 2),
        ("pods: 3\n", "`pods` must be a list", 1),
        ("kind: PodMetrics\ncontainers:\n- usage: {memory: 1GB}\n", "must be an amount", 3),
        ({"pods": [POD, POD]}, "the usage of `web` is given twice", 14),
        (TOP + "error: Metrics API not available\n", "expected 3 columns and found 5", 3),
        (TOP + "db lots 5Mi\n", "`lots` is not an amount of cpu", 3),
        ("web 5m 300Mi\nweb 5m\n", "expected 3 columns", 2),
        ("$ kubectl top node --no-headers\nn1 5m 300Mi 4%\n", "`kubectl top node`", 2),
        ('{"status": "error", "error": "bad step"}', "the query failed: bad step", 1),
        (matrix(series(None, [900])), "neither cores nor bytes", 7),
        (matrix(series("kube_pod_info", [1])), "neither a working set nor", 10),
        (matrix(series(WORKING_SET, ["lots"])), "must be a time and an amount", 13),
        (matrix(series(WORKING_SET, ["+Inf"])), "must be a time and an amount", 13),
        (matrix({"metric": {}, "values": [[1, "1"]]}), "no series has a `pod` label", 7),
        (matrix(), "holds the usage of no pod", None),
        (VPA | {"status": {}}, "holds the usage of no pod", None),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, message, line):
    with pytest.raises(Error) as raised:
        read(content)
    assert message in raised.value.message
    assert (raised.value.file.endswith("usage"), raised.value.line) == (True, line)


def test_a_range_query_may_be_larger_than_a_manifest(read):
    long = series(WORKING_SET, range(130_000))
    assert len(read(json.dumps(matrix(long))).pods[0].memory_totals) == 130_000
    text = json.dumps(matrix(series(WORKING_SET, range(9_000)), series(None, [-1]))).replace(
        "]]}, ", "]]},\n"
    )
    for broken, message in (text, "must be a time and an amount"), (text[:-1], "invalid JSON"):
        with pytest.raises(Error, match=message) as raised:
            read(broken)
        assert raised.value.line == 2


def test_a_damaged_table_is_read_or_is_an_error_in_its_file(read):
    dice, outcomes = random.Random(5), set()
    for _ in range(300):
        try:
            outcomes.add(bool(read(damaged(f"$ kubectl top pod -n a\n{TOP}", dice)).pods))
        except Error as error:
            outcomes.add(error.file is None)
    assert outcomes == {True, False}


def test_a_row_that_has_lost_its_unit_is_not_read_as_bytes(read):
    with pytest.raises(Error, match="`300` is not an amount of memory"):
        read(TOP.removesuffix("Mi\n"))


@pytest.mark.parametrize("filler", [" ", " top "])
def test_a_long_line_is_searched_once(read, filler):
    with pytest.raises(Error, match="expected 3 columns"):
        read(f"{TOP}{filler * 50_000}!")
