"""Output of commands, as people paste it. describe.txt was printed by kubectl 1.34.3."""

import random
import re
import textwrap
from pathlib import Path

import pytest

from policyengine.base.errors import Error
from policyengine.commands.nodes import node_profiles
from policyengine.model.node import DeviceGroup, Taint, Unknown
from policyengine.reports.nodes import as_yaml
from tests.fuzzing import damaged
from tests.nodes.node_documents import BUSY, HARDWARE, config, node, profile

WORKER = Path(__file__).parents[2] / "examples/nodes/worker-1"
FILES = [*(Path(__file__).parent / "pastes").iterdir(), *WORKER.iterdir()]
TEXTS = {path.stem: path.read_text() for path in FILES}
PROMPTS = [
    "$ ",
    "ops@edge-1:~$ sudo ",
    "[root@edge-1 ~]# ",
    "sh-5.1# ",
    "PS C:\\Users\\ops> ",
    "# ",
]
GPU = "nvidia.com/gpu"


@pytest.fixture
def read(tmp_path):
    def profiles(text, *objects, **options):
        (tmp_path / "paste.txt").write_text(text, encoding="utf-8", newline="")
        return node_profiles([tmp_path / "paste.txt"], objects, **options)

    return profiles


@pytest.mark.parametrize("name", sorted(TEXTS))
def test_prompts_fences_and_line_ends_change_nothing(read, name):
    text = TEXTS[name]
    forms = [f"{prompt}cat it\n{text}\n{prompt}\n" for prompt in PROMPTS[:-1]]
    forms += [f"# cat it\n{text}", f"```text\n{text}\n```\n", text.replace("\n", "\r\n")]
    forms += [textwrap.indent(text, "    "), text.expandtabs(), "\ufeff" + text]
    expected = read(text)
    assert [read(form) for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize("name", sorted(TEXTS))
def test_the_profile_that_is_printed_describes_the_same_node(read, name):
    first = read(TEXTS[name])
    assert read(as_yaml(first)) == first


def test_one_file_may_hold_a_whole_session(read):
    session = "".join(f"$ cat {path.name}\n{path.read_text()}\n" for path in WORKER.iterdir())
    assert read(f"$ uptime\n 10:01 up 3 days: {{\n{session}") == node_profiles([WORKER])


def test_a_description_gives_each_node_and_what_is_in_use(read):
    busy, idle = (each.node for each in read(TEXTS["describe"]))
    assert (busy.name, busy.version.minor, str(busy.allocatable["cpu"])) == ("gpu-1", 33, "7500m")
    assert busy.labels.items() >= {("pool", "gpu"), ("node-role.kubernetes.io/worker", "")}
    assert {Taint("gpu", "yes", "NoSchedule"), Taint("x/y", "", "NoExecute")} < set(busy.taints)
    assert Taint("node.kubernetes.io/unschedulable", "", "NoSchedule") in busy.taints
    used = {"cpu": "1500m", "memory": "1Gi", "hugepages-1Gi": "1Gi", GPU: "1", "pods": "1"}
    assert {name: str(amount) for name, amount in busy.in_use.items()} == used
    assert (idle.name, idle.in_use) == ("gpu-2", {})
    assert [each.node.in_use for each in read(TEXTS["describe"], idle=True)] == [{}, {}]


def test_requests_include_what_numa_nodes_hold():
    (only,) = node_profiles(objects=[BUSY, profile(inUse={"cpu": "2500m", "memory": "1Mi"})])
    assert [str(only.node.in_use[name]) for name in ("cpu", "example.com/nic")] == ["2500m", "1"]
    assert only.node.in_use["memory"].value == 1 << 30


def test_a_description_too_large_to_be_read_as_one_piece(read):
    text = "".join(TEXTS["describe"].replace("gpu-", f"gpu-{n}-") for n in range(120))
    assert len(text) > 1 << 19
    assert len(read(text)) == 240


@pytest.mark.parametrize("columns", [r"$^", r"\t[01]\t\tN/A"], ids=["numa", "cpus-alone"])
def test_gpus_are_placed_by_either_affinity(read, columns):
    (only,) = read(re.sub(columns, "", TEXTS["topo"]), profile(hardware=HARDWARE))
    assert only.node.devices == (DeviceGroup(GPU, 2, (0,)), DeviceGroup(GPU, 1, (1,)))


def test_gpus_are_not_placed_by_guessing(read):
    machine = profile(hardware=HARDWARE)
    (virtual,) = read(re.sub(r"\S+\t[01]\t\t", "0-7\tN/A\t\t", TEXTS["topo"]), machine)
    assert (virtual.node.capacity[GPU].value, virtual.node.unlocated) == (3, {GPU})
    (shared,) = read(TEXTS["topo"], machine, node(more={GPU: "12"}))
    assert (shared.node.capacity[GPU].value, shared.node.unlocated) == (12, {GPU})
    assert GPU not in read(TEXTS["topo"], machine, node())[0].node.allocatable
    (alone,) = read(TEXTS["topo"])
    assert (Unknown.numa in alone.node.unknown, "cpu" in alone.node.capacity) == (True, False)


def test_flags_are_those_of_the_kubelet_alone(read):
    (only,) = read(TEXTS["flags"])
    assert only.data["metadata"] == {"name": "edge-1", "labels": {"pool": "edge"}}
    assert only.node.taints == (Taint("radio", "du", "NoSchedule"),)
    assert only.data["spec"]["kubelet"] == {
        "cpuManagerPolicy": "static",
        "reservedSystemCPUs": "0,4",
        "topologyManagerPolicy": "restricted",
        "cpuCFSQuota": True,
        "maxPods": 58,
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "5%"},
        "memoryManagerPolicy": "Static",
        "kubeReserved": {"memory": "900Mi", "pid": "100"},
        "reservedMemory": [{"numaNode": n, "limits": {"memory": "500Mi"}} for n in (0, 1)],
    }


@pytest.mark.parametrize(
    "text",
    [
        'KUBELET_EXTRA_ARGS="--max-pods=30 --v=2"\n',
        '[Service]\n# kubelet --max-pods=1\nEnvironment="KUBELET_EXTRA_ARGS=--max-pods 30"\n',
        "/usr/bin/kubelet\0--v=2\0--max-pods=30\0",
        "--max-pods=10\n--max-pods=30\n",
    ],
)
def test_flags_wherever_they_are_kept(read, text):
    (only,) = read(text)
    assert only.data["spec"]["kubelet"] == {"maxPods": 30}
    assert (Unknown.kubelet in only.node.unknown) is ("KUBELET_" in text)


def test_flags_go_over_the_file_that_they_name(read):
    flags = "kubelet --config=c.yaml --kube-reserved=cpu=1 --feature-gates=B=true --node-labels=a=b"
    assert Unknown.kubelet in read(flags)[0].node.unknown
    file = config(cpuManagerPolicy="static", kubeReserved={"pid": "9"}, featureGates={"A": False})
    (only,) = read(flags, file, node())
    assert only.data["spec"]["kubelet"] == {
        "cpuManagerPolicy": "static",
        "kubeReserved": {"cpu": "1"},
        "featureGates": {"A": False, "B": True},
    }
    assert (Unknown.kubelet in only.node.unknown, "a" in only.node.labels) == (False, False)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("$ ps\nkubelet \\\n --eviction-hard=memory.available=1Gi", 3, "a list such as `a<1"),
        ("kubelet --v=2 \\\n --cpu-manager-policy=static", 2, "needs a reserved CPU"),
        ("kubelet --max-pods=$PODS", 1, "not a variable"),
        ("Name: a\nAllocatable:\n  cpu: lots\n", 3, "`cpu` must be a quantity"),
        ("Capacity:\n  cpu: 4\n", 1, "lacks its first line"),
        ("\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tSYS\t0-3\n", 1, "a row and a column for each"),
        ("$ kubectl get no\nNAME   STATUS   AGE\na   Ready   1d\n", 2, "a table from `kubectl"),
        ("| NVIDIA-SMI 550.54   Driver Version: 550.54 |\n", 1, "nvidia-smi topo -m"),
        ('I0102 flags.go:64] FLAG: --max-pods="110"\n', 1, "a log of flags"),
    ],
)
def test_what_cannot_be_used_is_named(read, text, line, words):
    with pytest.raises(Error, match=re.escape(words)) as raised:
        read(text)
    assert raised.value.line == line


@pytest.mark.parametrize("name", ["describe", "topo", "flags", "lscpu", "numactl"])
def test_other_commands_say_where_it_goes(cli, write, name):
    path = write("it.yaml", f"$ run\n{TEXTS[name]}")
    pod = write("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a}}")
    for arguments in ["check", path], ["explain", path], ["check", pod, "--context", path]:
        ran = cli(*arguments)
        said = ran.out + ran.err
        assert (ran.status, "invalid YAML" in said) == (2, False)
        assert "give it with `--nodes`" in said


def test_a_directory_is_searched_for_text_of_any_name(write):
    write("edge/gpus.txt", TEXTS["topo"])
    write("edge/cpus", TEXTS["lscpu"])
    write("edge/notes.txt", "ask: who: owns: it")
    assert len(node_profiles(["edge"])[0].node.devices) == 2


def test_damaged_pastes_fail_only_with_an_error_that_has_a_place(read):
    dice = random.Random(13)
    refused = 0
    for _ in range(400):
        name = dice.choice(["describe", "topo", "flags", "lscpu", "numactl"])
        try:
            read(damaged(TEXTS[name], dice))
        except Error as error:
            refused += 1
            assert error.file
            assert not re.search(r"invalid literal|unpack|Traceback", error.message)
    assert 50 < refused < 350


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXTS["lscpu"] + "# The next node\n" + TEXTS["lscpu"], "breaks off here"),
        (TEXTS["lscpu"].replace("\n3,", "\n--More--\n3,"), "breaks off here"),
        (TEXTS["numactl"] * 2, "NUMA node 0 is listed twice"),
    ],
)
def test_part_of_a_paste_is_never_taken_for_all_of_it(read, text, words):
    with pytest.raises(Error, match=words):
        read(text)
