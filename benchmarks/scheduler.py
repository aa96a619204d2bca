"""Times `check` and `place` on large fleets, and the real kube-scheduler on the same pods.

From the repository root: PYTHONPATH=. python benchmarks/scheduler.py [check] [place] [real]
`real` needs the programs of docs/contributing/recording.md on PATH.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

NODES, WORKLOADS, REPLICAS = 5000, 5000, 30
REAL_WORKLOADS = 50
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def nodes(count: int) -> Iterator[dict]:
    """Three types in three zones. As in an export, no two have quite the same memory."""
    for index in range(count):
        name, cpus = f"node-{index:04}", (16, 32, 64)[index // 3 % 3]
        amounts = {"cpu": cpus, "memory": f"{cpus * 4_000_000 + 4 * index}Ki", "pods": 110}
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {HOST: name, ZONE: "abc"[index % 3]}},
            "spec": {},
            "status": {"capacity": amounts, "allocatable": amounts},
        }


def deployments(count: int, replicas: int) -> Iterator[dict]:
    """Nearly all differ in size. One in 20 is spread over zones, and one in 20 avoids itself."""
    dice = Random(1)
    for index in range(count):
        labels = {"app": f"app-{index}"}
        requests = {
            "cpu": f"{dice.randrange(50, 1500, 50)}m",
            "memory": f"{dice.randint(64, 4096)}Mi",
        }
        spec: dict = {
            "containers": [{"name": "app", "image": "app:1", "resources": {"requests": requests}}]
        }
        own = {"labelSelector": {"matchLabels": labels}}
        if index % 20 == 0:
            hard = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [own | hard]
        elif index % 20 == 10:
            terms = {
                "requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": HOST}]
            }
            spec["affinity"] = {"podAntiAffinity": terms}
        template = {"metadata": {"labels": labels}, "spec": spec}
        yield {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": labels["app"]},
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": labels},
                "template": template,
            },
        }


def measure(node_count: int, count: int, replicas: int, *command: str) -> tuple[float, float]:
    """CPU seconds and peak MiB of the whole command, in one process. All pods must find a node."""
    with tempfile.TemporaryDirectory() as directory:
        for name, items in ("nodes", nodes(node_count)), ("apps", deployments(count, replicas)):
            text = "".join(f"---\n{json.dumps(item)}\n" for item in items)
            Path(directory, f"{name}.yaml").write_text(text)
        arguments = [*command, "apps.yaml", "--nodes", "nodes.yaml", "--complete-context"]
        program = [sys.executable, "-m", "policyengine", *arguments]
        process = subprocess.Popen(program, cwd=directory, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def check() -> None:
    sizes = (100, 300), (1000, 3000)
    costs = [measure(*size, 3, "check", "--jobs", "1") for size in sizes]
    for (node_count, count), (cpu, memory) in zip(sizes, costs, strict=True):
        print(f"check, {count} workloads on {node_count} nodes: {cpu:.1f} s, {memory:.0f} MiB")
    print(f"ten times the size takes {costs[1][0] / costs[0][0]:.1f}x the CPU time")


def place() -> None:
    for form in "text", "json":
        cpu, memory = measure(NODES, WORKLOADS, REPLICAS, "place", "--format", form)
        pods = WORKLOADS * REPLICAS
        print(
            f"place as {form}: {pods / cpu:,.0f} pods a CPU second ({cpu:.1f} s), {memory:.0f} MiB"
        )


def real() -> None:
    """The pods exist before the scheduler starts, and timing starts at its first binding."""
    from tools.recorders.control_plane import process
    from tools.recorders.scheduler.servers import command, create, serving_plane
    from tools.recorders.waiting import wait_for

    def cpu(pid: int) -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    with serving_plane() as plane:
        api = plane.api.kept_open()
        for item in (*nodes(NODES), *deployments(REAL_WORKLOADS, REPLICAS)):
            create(api, item)

        def count(selector: str) -> int:
            return len(api.get(f"/api/v1/pods?{selector}").require()["items"])

        pods, unbound = REAL_WORKLOADS * REPLICAS, "fieldSelector=spec.nodeName%3D"
        with process(plane.directory, command(plane, "kube-controller-manager")):
            wait_for(lambda: count("") == pods, "the pods", every=5, timeout=900)
        with process(plane.directory, command(plane, "kube-scheduler")) as scheduler:
            bound = "fieldSelector=spec.nodeName!%3D&resourceVersion=0"
            early = wait_for(lambda: count(bound), "a binding", every=0.5, timeout=900)
            start, spent = time.monotonic(), cpu(scheduler.pid)
            wait_for(lambda: not count(f"{unbound}&limit=1"), "all bindings", every=1, timeout=900)
            wall, spent = time.monotonic() - start, cpu(scheduler.pid) - spent
    pods -= early
    print(f"kube-scheduler: {pods / wall:,.0f} pods a second, {pods / spent:,.0f} a CPU second")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("check", "place"):
        {"check": check, "place": place, "real": real}[part]()
