"""Times each command and the library at two sizes, ten times apart, and prints the growth."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import make_corpus
import timing
import yaml

COMMAND = Path(sys.executable).with_name("policyengine")
SEED = 2
LABEL = (
    'rule r { require pod.labels["team"] exists else mutate "" { set pod.labels["team"] = "a" } }'
)
EVALUATE = """
import json, sys, policyengine
engine = policyengine.Engine()
for line in open(sys.argv[1]):
    engine.evaluate(json.loads(line))
"""
CHECK = "import sys, policyengine; policyengine.Engine().check(sys.argv[1:])"
QUEUE_CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.example.com}
spec:
  group: example.com
  names: {kind: Queue, plural: queues}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - rule: self.least <= self.most
            - rule: self.topics.all(a, self.topics.exists_one(b, a.name == b.name))
            properties:
              least: {type: integer}
              most: {type: integer}
              topics:
                type: array
                maxItems: 16
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: duration(self.retention) >= duration('1m')
                  properties:
                    name: {type: string, maxLength: 63}
                    retention: {type: string, maxLength: 16}
"""
QUEUE = """\
apiVersion: example.com/v1
kind: Queue
metadata:
  name: queue-{0}
spec:
  least: {1}
  most: {2}
  topics:
  - name: orders-{0}
    retention: 1h{2}m
  - name: audit
    retention: 720h
"""

Case = Callable[[Path, int], timing.Command]


def texts(count: int) -> list[str]:
    return [make_corpus.document(SEED, index)[0] for index in range(count)]


def files(folder: Path, count: int) -> Path:
    make_corpus.write_files(folder / "files", texts(count))
    return folder / "files"


def exported_pods(count: int) -> list[dict]:
    workloads = (yaml.load(text, yaml.CSafeLoader) for text in texts(200))
    templates = [each["spec"]["template"] for each in workloads if each["kind"] == "Deployment"]
    pods = []
    for index in range(count):
        template = templates[index % len(templates)]
        metadata = template["metadata"] | {"name": f"pod-{index}", "uid": f"{index:032x}"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        pods.append(pod | {"status": {"phase": "Running"}})
    return pods


def saved(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def listed(folder: Path, count: int) -> Path:
    items = {"apiVersion": "v1", "items": exported_pods(count), "kind": "List"}
    return saved(folder / "pods.json", json.dumps(items, indent=1))


def listed_in_yaml(folder: Path, count: int) -> Path:
    dumped = yaml.dump(exported_pods(100), Dumper=make_corpus.Dumper)
    return saved(
        folder / "pods.yaml", f"apiVersion: v1\nitems:\n{dumped * (count // 100)}kind: List\n"
    )


def crds(folder: Path, count: int) -> Path:
    interval = make_corpus.CRD_INTERVAL
    kinds = [make_corpus.document(SEED, interval // 2 + n * interval)[0] for n in range(10)]
    make_corpus.write_files(folder / "files", kinds * (count // 10) + texts(count))
    return folder / "files"


def rules(folder: Path, count: int) -> Path:
    rule = """rule r{0} {{
  for c in pod.containers
  require (c.limits.cpu ?? 0) < {0} + 100 and pod.labels["l{0}"] missing
  else reject "no"
}}
"""
    return saved(folder / "many.policy", "".join(map(rule.format, range(count))))


def fixing(folder: Path, count: int) -> timing.Command:
    rule = saved(folder / "label.policy", LABEL)
    return [COMMAND, "check", files(folder, count), "--rules", rule, "--fix"]


def evaluating(folder: Path, count: int) -> timing.Command:
    lines = "\n".join(map(json.dumps, exported_pods(count)))
    return [sys.executable, "-c", EVALUATE, saved(folder / "pods.jsonl", lines)]


def excepting(folder: Path, count: int) -> timing.Command:
    paths = (path.relative_to(folder) for path in sorted(files(folder, count).glob("*/*")))
    entries = [{"rules": ["default"], "path": str(path), "reason": "known"} for path in paths]
    saved(folder / ".policyengine.yaml", yaml.safe_dump({"exceptions": entries}))
    return [COMMAND, "check", folder / "files"]


def namespaces(folder: Path, count: int) -> timing.Command:
    specs = {
        "LimitRange": {"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]},
        "ResourceQuota": {"hard": {"memory": "4Gi"}},
        "Pod": {"containers": [{"name": "app", "image": "app:1"}]},
    }
    objects = (
        {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}
        for metadata in ({"name": "a", "namespace": f"n{index}"} for index in range(count))
        for kind, spec in specs.items()
    )
    return [COMMAND, "check", saved(folder / "s.yaml", yaml.safe_dump_all(objects))]


def hook(folder: Path, count: int) -> timing.Command:
    (folder / ".git").mkdir()
    paths = [saved(folder / f"{index:05}.yaml", text) for index, text in enumerate(texts(count))]
    return [COMMAND, "check", "--skip-non-manifests", paths[0]]


def since(folder: Path, count: int) -> timing.Command:
    """One file in ten has changed."""
    paths = sorted(files(folder, count).glob("*/*"))
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=", "-c", "gc.auto=0"]
    for words in ["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Start"]:
        subprocess.run([*git, *words], cwd=folder, check=True)
    for path in paths[::10]:
        saved(path, path.read_text(encoding="utf-8").replace("managed-by: Helm", "managed-by: us"))
    return [COMMAND, "check", "--since", "HEAD"]


def custom_resources(folder: Path, count: int) -> timing.Command:
    queues = [QUEUE.format(index, index % 7, index % 50) for index in range(count)]
    make_corpus.write_files(folder / "files", queues)
    return [COMMAND, "check", folder / "files", "--context", saved(folder / "crd.yaml", QUEUE_CRD)]


def testing(folder: Path, count: int) -> timing.Command:
    test = '''test "r{0}" {{
  given """
    apiVersion: v1
    kind: Pod
    metadata: {{name: a, labels: {{l{0}: a}}}}
    spec: {{containers: [{{name: a, image: a}}]}}
  """
  expect reject r{0}
}}
'''
    path = rules(folder, count)
    tests = "".join(map(test.format, range(count)))
    return [COMMAND, "test", saved(path, path.read_text(encoding="utf-8") + tests)]


# What is timed, its smaller size, and the command for a size.
CASES: list[tuple[str, int, Case]] = [
    ("`check`, files", 1000, lambda f, n: [COMMAND, "check", files(f, n)]),
    (
        "`check`, one stream",
        1000,
        lambda f, n: [COMMAND, "check", saved(f / "s.yaml", "".join(texts(n)))],
    ),
    ("`check`, pods in a JSON List", 5000, lambda f, n: [COMMAND, "check", listed(f, n)]),
    ("`check`, pods in a YAML List", 5000, lambda f, n: [COMMAND, "check", listed_in_yaml(f, n)]),
    ("`check`, large CRDs", 10, lambda f, n: [COMMAND, "check", crds(f, n)]),
    (
        "`check`, rules on 1,000 files",
        50,
        lambda f, n: [COMMAND, "check", files(f, 1000), "--rules", rules(f, n)],
    ),
    ("`check`, files with an exception each", 300, excepting),
    ("`check`, namespaces with a LimitRange and a quota each", 300, namespaces),
    ("`check`, custom resources with three CEL rules", 1000, custom_resources),
    ("`check --since`, files of which a tenth have changed", 1000, since),
    ("The hook on one file, among files", 1000, hook),
    ("`check --fix`, files", 1000, fixing),
    (
        "SARIF, with a finding for each container in files",
        1000,
        lambda f, n: [
            COMMAND,
            "check",
            files(f, n),
            "--rules",
            saved(f / "r.policy", 'rule r { for c in pod.containers reject "{c.name}" }'),
            "--format",
            "sarif",
        ],
    ),
    ("`explain`, files", 100, lambda f, n: [COMMAND, "explain", files(f, n)]),
    ("`startup`, files", 100, lambda f, n: [COMMAND, "startup", files(f, n)]),
    ("`fmt --check`, rules", 50, lambda f, n: [COMMAND, "fmt", "--check", rules(f, n)]),
    ("`test`, rules with a test each", 50, testing),
    ("`Engine.check`, files", 1000, lambda f, n: [sys.executable, "-c", CHECK, files(f, n)]),
    ("`Engine.evaluate`, pods", 1000, evaluating),
]


def measure(case: Case, size: int) -> tuple[float, float]:
    """Wall seconds with a warm cache, and MiB. Each run gets its inputs as they were written."""
    with tempfile.TemporaryDirectory() as name:
        folder, pristine = Path(name, "input"), Path(name, "pristine")
        folder.mkdir()
        command = case(folder, size)
        shutil.copytree(folder, pristine)
        options = {"cwd": folder, "stderr": subprocess.DEVNULL}
        results = []
        for probe in timing.run, timing.run, timing.peak_memory:
            results.append(probe(command, **options))
            shutil.copytree(pristine, folder, dirs_exist_ok=True)
    return results[1].wall, results[2]


def first_run() -> str:
    with tempfile.TemporaryDirectory() as name:
        command = [COMMAND, "check", files(Path(name), 20)]
        environment = os.environ | {"POLICYENGINE_CACHE_DIR": str(Path(name, "cache"))}
        cold, warm = (timing.run(command, env=environment, cwd=name).wall for _ in range(2))
    return f"20 files with an empty cache: {cold / warm:.0f}x ({cold:.2f} / {warm:.3f} s)"


def main() -> None:
    print("| Command | Sizes | Time | Peak memory |\n| --- | --- | --- | --- |")
    for label, size, case in CASES:
        if all(word in label for word in sys.argv[1:]):
            (time_1, memory_1), (time_10, memory_10) = (measure(case, n) for n in (size, size * 10))
            cells = (
                f"{size:,} and {size * 10:,}",
                f"{time_10 / time_1:.1f}x ({time_1:.2f}, {time_10:.2f} s)",
                f"{memory_10 / memory_1:.1f}x ({memory_1:.0f}, {memory_10:.0f} MiB)",
            )
            print(f"| {label} | {' | '.join(cells)} |", flush=True)
    print(f"\n{first_run()}")


if __name__ == "__main__":
    main()
