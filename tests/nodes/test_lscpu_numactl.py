import json
import shutil
import subprocess

import pytest

from policyengine.base.errors import Error
from policyengine.commands.nodes import node_profiles
from policyengine.model.node import Unknown

SUMMARY = """\
Architecture:        x86_64
Thread(s) per core:  {threads}
Socket(s):           1
NUMA node0 CPU(s):   0-1
NUMA node1 CPU(s):   2-3
"""
NUMACTL = """\
available: 2 nodes (0,8)
node 0 cpus: 0 1 2 3
node 0 size: 1000 MB
node 8 cpus:
node 8 size: 512 MB
node distances:
node   0   8
  0:  10  40
  8:  40  10
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "output").write_bytes(text.encode(encoding))
        [profile] = node_profiles(str(tmp_path / "output"))
        return profile.node

    return read


@pytest.mark.skipif(not shutil.which("lscpu"), reason="needs lscpu")
def test_the_formats_of_the_real_lscpu_agree(read):
    first, *others = (
        read(subprocess.check_output(["lscpu", *options], text=True)).numa_nodes
        for options in (["-p"], ["-e"], ["-J", "-e"], ["-p=NODE,SOCKET,CORE,CPU"])
    )
    assert first
    assert all(other == first for other in others)


def test_offline_cpus_are_left_out_and_old_json_holds_text(read):
    rows = [
        {"cpu": "0", "node": "0", "socket": "0", "core": "0", "online": "yes"},
        {"cpu": "1", "node": "-", "socket": "-", "core": "-", "online": "no"},
        {"cpu": 2, "node": None, "socket": 0, "core": 0, "online": True},
    ]
    assert read(json.dumps({"cpus": rows})).numa_nodes[0].cores == ((0, 2),)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_summary_gives_cores_only_without_multithreading(read, threads):
    node = read(SUMMARY.format(threads=threads))
    assert node.numa_nodes[1].cpus == {2, 3}
    assert (Unknown.cores in node.unknown) == (threads == 2)
    assert Unknown.memory in node.unknown


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_numactl_as_windows_saves_it(read, encoding):
    node = read(NUMACTL.replace("\n", " \r\n"), encoding)
    assert node.numa_nodes[1][:5] == (8, 8, (), 512 * 2**20, {})
    assert node.numa_nodes[1].distances == (40, 10)


def test_one_file_may_hold_both_commands(read):
    table = "# CPU,Core,Socket,Node\n0,0,0,0\n1,0,0,0\n2,1,0,0\n3,1,0,0\n"
    for text in (table + NUMACTL, NUMACTL + table):
        node = read(text)
        assert node.numa_nodes[0][:4] == (0, 0, ((0, 1), (2, 3)), 1000 * 2**20)
        assert node.unknown == {Unknown.kubelet, Unknown.devices}


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("# CPU,Core,Socket,Node\n0,0,0,0\n0,1,0,0\n", 3, "listed twice"),
        ("# CPU,Core,Socket\n0,0,0\n", 2, "column `node`"),
        ("# CPU,Core,Socket,Node\n0,0,0,64\n", 1, "64 NUMA nodes"),
        (NUMACTL.replace("1000 MB", "1 GB"), 3, "number of MB"),
        (NUMACTL.partition("node 8")[0], 1, "lacks the CPUs"),
    ],
)
def test_bad_output_is_refused_with_its_line(read, text, line, message):
    with pytest.raises(Error, match=message) as caught:
        read(text)
    assert caught.value.line == line
