"""What `lscpu` and `numactl -H` print, as the `numaNodes` of a profile."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from policyengine.base.cpuset import MAX_CPUS, format_cpus, parse_cpus
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.manifests.manifest import Manifest
from policyengine.model.node import MAX_NUMA_NODES
from policyengine.nodes.part import Output, Role

_Lines = list[tuple[int, str]]
_Row = tuple[int | None, Mapping[str, object]]
"""A line number, and that CPU's values by column."""
_ASK = "export it again with `lscpu -p`"


def read_numactl(text: str, file: str, first_line: int) -> Iterator[Output]:
    lines = _lines(text, first_line)
    yield _output(Role.numactl, file, first_line, _numactl(lines, file))


def read_lscpu(text: str, file: str, first_line: int) -> Iterator[Output]:
    lines = _lines(text, first_line)
    rows = _table(lines, file)
    entries = _by_numa_node(rows, file) if rows else _summary(lines, file)
    yield _output(Role.lscpu, file, first_line, entries)


def read_lscpu_json(manifest: Manifest) -> Output:
    """From `lscpu -J -e`."""
    rows = [(manifest.line, row if isinstance(row, dict) else {}) for row in manifest.data["cpus"]]
    return _output(Role.lscpu, manifest.file, manifest.line, _by_numa_node(rows, manifest.file))


def _lines(text: str, first_line: int) -> _Lines:
    return list(enumerate(map(str.strip, text.split("\n")), first_line))


def _output(role: Role, file: str | None, line: int | None, numa_nodes: list[Json]) -> Output:
    if not numa_nodes or max(entry["id"] for entry in numa_nodes) >= MAX_NUMA_NODES:
        limit = f"from 1 to {MAX_NUMA_NODES} NUMA nodes, which is the limit"
        raise Error(f"the output of `{role.name}` must describe {limit}", file, line)
    return Output(role, file, line, {"spec": {"numaNodes": numa_nodes}})


def _table(lines: _Lines, file: str) -> list[_Row]:
    """The rows of `lscpu -p` or `lscpu -e`, whose columns vary with the options."""
    columns: list[str] = []
    separator: str | None = None
    rows: list[_Row] = []
    end = None
    for number, line in lines:
        if end:
            cells = line.split(separator)
            if len(cells) == len(columns) > 1 and cells[0].isdigit():
                hint = f"keep one node in each file, or {_ASK}"
                raise Error(
                    "the table of CPUs breaks off here, and goes on below", file, end, help=hint
                )
        elif line.startswith("# ") and "," in line and "CPU" in line[2:].split(","):
            columns, separator = line[2:].lower().split(","), ","
        elif re.fullmatch(r"CPU( +[A-Z][\w:%]*)+", line):
            columns, separator = line.lower().split(), None
        elif columns and line[:1].isdigit():
            rows.append((number, dict(zip(columns, line.split(separator), strict=False))))
        elif rows and line:
            end = number
    return rows


def _by_numa_node(rows: Iterable[_Row], file: str | None) -> list[Json]:
    nodes: dict[int, dict[tuple[int, int], list[int]]] = {}
    seen: set[int] = set()
    for line, row in rows:
        # An offline CPU has no place in the topology.
        if row.get("online") in (False, "no", "N") or row.get("core", 0) in (None, "", "-"):
            continue
        values = []
        for column in ("cpu", "core", "socket", "node"):
            value = row.get(column, "absent")
            # A kernel without NUMA support leaves the node empty.
            digits = "0" if column == "node" and value in (None, "", "-") else str(value)
            if not re.fullmatch(r"[0-9]{1,9}", digits):
                raise Error(f"the CPU has no number in a column `{column}`", file, line, help=_ASK)
            values.append(int(digits))
        cpu, core, socket, node = values
        if cpu in seen or cpu >= MAX_CPUS:
            fault = "listed twice" if cpu in seen else f"past the limit of {MAX_CPUS} CPUs"
            raise Error(f"CPU {cpu} is {fault}", file, line)
        seen.add(cpu)
        nodes.setdefault(node, {}).setdefault((socket, core), []).append(cpu)
    entries = []
    spans = Counter(socket for cores in nodes.values() for socket in {each for each, _ in cores})
    for node, cores in sorted(nodes.items()):
        lists = [",".join(map(str, cpus)) for cpus in sorted(map(sorted, cores.values()))]
        sockets: dict[int, list[int]] = {}
        for (socket, _), cpus in sorted(cores.items()):
            sockets.setdefault(socket, []).extend(cpus)
        place: Json = {"socket": min(sockets)} if len(sockets) == 1 else {}
        # Where sockets and NUMA nodes cut across each other, neither is modelled inside the other.
        if not place and max(spans.values()) == 1:
            place["sockets"] = {str(each): format_cpus(cpus) for each, cpus in sockets.items()}
        entries.append({"id": node, **place, "cores": lists})
    return entries


def _summary(lines: _Lines, file: str) -> list[Json]:
    """Plain `lscpu` never says which threads share a core, nor which socket a NUMA node is on."""
    facts = {key: value.strip() for key, _, value in (line.partition(":") for _, line in lines)}
    entries = []
    for number, line in lines:
        if match := re.fullmatch(r"NUMA node([0-9]{1,9}) CPU\(s\):\s*(\S*)", line):
            cpus = _cpus(match[2], file, number)
            entry: Json = {"id": int(match[1])}
            if facts.get("Socket(s)") == "1":
                entry["socket"] = 0
            if facts.get("Thread(s) per core") == "1":
                entries.append(entry | {"cores": [str(cpu) for cpu in sorted(cpus)]})
            else:
                entries.append(entry | {"cpus": format_cpus(cpus)})
    if not entries:
        raise Error(
            "this output of `lscpu` does not list the NUMA nodes", file, lines[0][0], help=_ASK
        )
    return entries


def _numactl(lines: _Lines, file: str) -> list[Json]:
    nodes: dict[int, Json] = {}
    for number, line in lines:
        if match := re.fullmatch(r"node ([0-9]{1,9}) (cpus|size):(.*)", line):
            entry = nodes.setdefault(int(match[1]), {"id": int(match[1])})
            if ("cpus" if match[2] == "cpus" else "memory") in entry:
                hint = "keep one node in each file"
                raise Error(f"NUMA node {match[1]} is listed twice", file, number, help=hint)
            if match[2] == "cpus":
                entry["cpus"] = format_cpus(_cpus(",".join(match[3].split()), file, number))
            elif size := re.fullmatch(r" *([0-9]{1,12}) MB", match[3]):
                entry["memory"] = f"{size[1]}Mi"  # numactl's MB is 2^20 bytes.
            else:
                raise Error("the size must be a number of MB", file, number)
        elif match := re.fullmatch(r"([0-9]{1,9}):((?: +[0-9]{1,9})+)", line):
            nodes.get(int(match[1]), {})["distances"] = list(map(int, match[2].split()))
    stated = next(line for _, line in lines if line.startswith("available: ")).split()[1]
    if str(len(nodes)) != stated or not all({"cpus", "memory"} <= e.keys() for e in nodes.values()):
        message = f"the output lacks the CPUs or the size of some of its {stated} nodes"
        raise Error(message, file, lines[0][0])
    return [entry for _, entry in sorted(nodes.items())]


def _cpus(text: str, file: str, line: int) -> frozenset[int]:
    try:
        return parse_cpus(text)
    except ValueError as error:
        raise Error(f"the CPUs must be {error}", file, line) from None
