"""What `kubectl describe node` prints, as Nodes and as what their pods request."""

import re
from collections.abc import Iterator

from policyengine.base import fields
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.nodes.exports import taint_from_text
from policyengine.nodes.part import Output, Role

_Lines = list[tuple[int, str]]
_Headings = dict[str, _Lines]
"""Under each heading, the rest of its own line and the indented lines below, with their numbers."""
_ASK = "export it again with `kubectl describe node`"


def read_description(text: str, file: str, first_line: int) -> Iterator[Output]:
    for line, headings in _nodes(text, file, first_line):
        metadata = {"name": _value(headings, "Name")}
        if not re.fullmatch(r"\S+", metadata["name"]):
            raise Error("`Name:` must be followed by the node's name", file, line, help=_ASK)
        versions = (row.partition(":") for _, row in headings.get("System Info", ()))
        version = next((v.strip() for key, _, v in versions if key == "Kubelet Version"), None)
        node = {
            "metadata": metadata | {"labels": _labels(headings, file)},
            "spec": {
                "taints": _taints(headings, file),
                "unschedulable": _value(headings, "Unschedulable") == "true",
            },
            "status": {
                "capacity": _amounts(headings.get("Capacity", []), file),
                "allocatable": _amounts(headings.get("Allocatable", []), file),
                "nodeInfo": {"kubeletVersion": version},
            },
        }
        yield Output(Role.node, file, line, node)
        if requested := _requested(headings, file):
            pods = _running_pods(headings, file)
            spec = {"inUse": requested, **({"runningPods": pods} if pods else {})}
            yield Output(Role.use, file, line, {"metadata": metadata, "spec": spec})


def _nodes(text: str, file: str, first_line: int) -> list[tuple[int, _Headings]]:
    nodes: list[tuple[int, _Headings]] = []
    rows: _Lines = []
    for number, line in enumerate(text.split("\n"), first_line):
        if heading := re.fullmatch(r"([A-Z][\w -]*):(.*)", line):
            if heading[1] == "Name":
                nodes.append((number, {}))
            rows, line = [], heading[2]
            if nodes:
                nodes[-1][1].setdefault(heading[1], rows)
        elif line[:1].strip():
            rows = []
        if line.strip() not in ("", "<none>"):
            rows.append((number, line.strip()))
    if not nodes:
        message = "this output of `kubectl describe node` lacks its first line, `Name:`"
        raise Error(message, file, first_line, help=_ASK)
    for number, headings in nodes:
        if not (headings.get("Allocatable") or headings.get("Capacity")):
            raise Error(
                "the description lists nothing under `Allocatable:`", file, number, help=_ASK
            )
    return nodes


def _value(headings: _Headings, heading: str) -> str:
    return next((row for _, row in headings.get(heading, ())), "")


def _labels(headings: _Headings, file: str) -> dict[str, str]:
    labels = {}
    for number, row in headings.get("Labels", ()):
        if not re.fullmatch(r"[^\s=]+=\S*", row):
            raise Error("a label must look like `key=value`", file, number, help=_ASK)
        key, _, labels[key] = row.partition("=")
    return labels


def _taints(headings: _Headings, file: str) -> list[Json]:
    taints = []
    for number, row in headings.get("Taints", ()):
        try:
            taints.append(taint_from_text(row))
        except ValueError as error:
            raise Error(f"a taint must be {error}", file, number, help=_ASK) from None
    return taints


def _amounts(rows: _Lines, file: str) -> dict[str, str]:
    """Each row is a resource and its amount, and perhaps more columns."""
    amounts = {}
    for number, row in rows:
        name, amount, *_ = [*row.split(), ""]
        name = name.removesuffix(":")
        try:
            fields.amount(amount)
        except ValueError as error:
            raise Error(f"`{name}` must be {error}", file, number, help=_ASK) from None
        amounts[name] = amount
    return amounts


def _running_pods(headings: _Headings, file: str) -> dict[str, dict[str, str]]:
    """Each of the four amounts in a row is followed by its share, such as `(20%)`."""
    pods = {}
    for number, row in headings.get("Non-terminated Pods", ()):
        if len(cells := row.split()) >= 10 and all(each.endswith("%)") for each in cells[3:10:2]):
            amounts = [(number, f"cpu {cells[2]}"), (number, f"memory {cells[6]}")]
            pods[f"{cells[0]}/{cells[1]}"] = _amounts(amounts, file)
    return pods


def _requested(headings: _Headings, file: str) -> dict[str, str]:
    """kubectl leaves both headings out for a user who may not list pods."""
    rows = headings.get("Allocated resources", [])
    rows = [each for each in rows if not re.match(r"\(Total |Resource\s|-+\s", each[1])]
    requested = {name: text for name, text in _amounts(rows, file).items() if fields.amount(text)}
    pods = re.fullmatch(r"\(([1-9][0-9]{0,8}) in total\)", _value(headings, "Non-terminated Pods"))
    return requested | ({"pods": pods[1]} if pods else {})
