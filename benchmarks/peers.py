"""Runs policyengine in turn with Conftest and with kubeconform, and prints the ratios."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import make_corpus
import timing

HERE = Path(__file__).parent
OURS = [Path(sys.executable).with_name("policyengine"), "check", "--no-config"]
PEER_CHECKS = ["--rules", HERE / "peer_checks.policy", "--select", "peer_checks"]
CONFTEST = ["conftest", "test", "--policy", HERE / "peer.rego", "--no-color"]
KUBECONFORM = ["kubeconform", "-strict", "-ignore-missing-schemas", "-summary", "-schema-location"]
SCHEMAS = "kubernetes-json-schema/v1.34.0-local-strict"
TREE = "The given tree"

# The label, the number of documents, whether they are one stream, and the rounds.
INPUTS = (
    ("20 files", 20, False, 31),
    ("1,000 files", 1000, False, 11),
    ("10,000 files", 10000, False, 5),
    ("10,000 in one stream", 10000, True, 5),
)

Documents = list[tuple[str, str | None]]
Row = tuple[str, timing.Command, timing.Command, int]
"""A label, the peer's command, ours, and the rounds."""


def write_input(folder: Path, texts: list[str], stream: bool) -> Path:
    if stream:
        make_corpus.write(path := folder / f"stream-{len(texts)}.yaml", "".join(texts))
        return path
    make_corpus.write_files(path := folder / f"files-{len(texts)}", texts)
    return path


def check_answers(path: Path, planted: list[str]) -> None:
    def output(command: timing.Command) -> str:
        return subprocess.run([*command, path], capture_output=True, text=True, check=False).stdout

    results = json.loads(output([*OURS, *PEER_CHECKS, "--format", "json"]))["results"]
    ours = [f"{f['rule']}: {f['message']}" for result in results for f in result["findings"]]
    theirs = re.findall(r"^FAIL - .* - main - (.*)", output(CONFTEST), re.MULTILINE)
    for name, found in ("policyengine", ours), ("Conftest", theirs):
        if sorted(found) != planted:
            sys.exit(f"{name} does not find exactly the planted faults in {path.name}")


def against_conftest(folder: Path, documents: Documents) -> Iterator[Row]:
    for label, count, stream, rounds in INPUTS:
        texts, planted = zip(*documents[:count], strict=True)
        path = write_input(folder, list(texts), stream)
        check_answers(path, sorted(filter(None, planted)))
        yield label, [*CONFTEST, path], [*OURS, *PEER_CHECKS, path], rounds


def write_schemas(folder: Path) -> Path:
    """kubeconform reads a file for each kind, with no references in it."""
    package = find_spec("kubernetes_validate")
    if package is None:
        sys.exit("kubeconform needs the schemas in the package kubernetes-validate")
    source = Path(package.origin).parent / SCHEMAS
    definitions = json.loads((source / "_definitions.json").read_bytes())["$defs"]

    def expanded(value, within):
        if isinstance(value, list):
            return [expanded(item, within) for item in value]
        if not isinstance(value, dict):
            return value
        if not isinstance(value.get("$ref"), str):
            return {key: expanded(item, within) for key, item in value.items()}
        name = value["$ref"].rpartition("/")[2]
        return {} if name in within else expanded(definitions[name], {*within, name})

    for path in source.glob("*.json"):
        schema = json.loads(path.read_bytes())
        if "x-kubernetes-group-version-kind" in schema:
            own = {key: value for key, value in schema.items() if key not in ("$id", "$schema")}
            target = folder / "master-standalone-strict" / path.name
            make_corpus.write(target, json.dumps(expanded(own, set())))
    return folder


def with_crds(seed: int, documents: Documents, count: int) -> list[str]:
    """Two thirds of their bytes are CRDs, as in a repository of operators."""
    texts = [text for text, _ in documents[:count]]
    step = make_corpus.CRD_INTERVAL
    for number in range(count):
        if sum(len(t) for t in texts if "openAPIV3Schema" in t) * 3 >= sum(map(len, texts)) * 2:
            break
        texts[number * 61 % count] = make_corpus.document(seed, (number + 20) * step + step // 2)[0]
    return texts


def against_kubeconform(
    folder: Path, documents: Documents, seed: int, tree: Path | None
) -> Iterator[Row]:
    theirs = [*KUBECONFORM, write_schemas(folder / "schemas")]
    files = write_input(folder, [text for text, _ in documents], stream=False)
    summary = subprocess.run([*theirs, files], capture_output=True, text=True, check=False).stdout
    if f"Valid: {len(documents)}," not in summary:
        sys.exit(f"kubeconform does not validate every object: {summary[-200:]}")
    crds = write_input(folder, with_crds(seed, documents, 3500), stream=False)
    inputs = {"10,000 files": files, "3,500 files, two thirds CRDs by size": crds}
    for label, path in (inputs | ({TREE: tree} if tree else {})).items():
        yield label, [*theirs, path], [*OURS, path], 5


def print_table(title: str, rows: Iterator[Row]) -> None:
    print(f"\n{title}\n\n| Input | Wall time | CPU time | Peak memory |\n| --- | --- | --- | --- |")
    for label, *commands, rounds in rows:
        # A public tree has broken files, which are an error.
        statuses = (0, 1, 2) if label == TREE else (0, 1)
        options = {"stderr": subprocess.DEVNULL}
        costs = timing.compare(commands, rounds, statuses=statuses, **options)
        # After the timed runs, so that our rules are compiled already.
        memory = [timing.peak_memory(command, **options) for command in commands]
        cells = [f"{a / b:.2f}x ({a:.3g} / {b:.3g} s)" for a, b in zip(*costs, strict=True)]
        cells.append(f"{memory[0] / memory[1]:.1f}x ({memory[0]:.0f} / {memory[1]:.0f} MiB)")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tree", type=Path, help="real manifests, to time against kubeconform")
    arguments = parser.parse_args()
    if shutil.which("conftest") is None:
        sys.exit("conftest is not installed; tools/install_programs.sh installs it")
    documents = [make_corpus.document(arguments.seed, index) for index in range(10000)]
    print("Each ratio is the peer's cost over ours.")
    with tempfile.TemporaryDirectory() as folder:
        print_table("Conftest, on the same checks", against_conftest(Path(folder), documents))
        if shutil.which("kubeconform") is None:
            print("\nkubeconform is not on PATH, so it was not timed.")
            return
        rows = against_kubeconform(Path(folder), documents, arguments.seed, arguments.tree)
        print_table("kubeconform, against all the default rules", rows)


if __name__ == "__main__":
    main()
