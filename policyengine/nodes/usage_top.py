"""Reads the tables of `kubectl top pod` as people paste them, with whatever the terminal added."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.fields import amount
from policyengine.model.eviction.pod_owners import looks_generated
from policyengine.model.eviction.usage import WHOLE_POD, PodStats, Samples, sampled

_CPU, _MEMORY = "CPU(cores)", "MEMORY(bytes)"
_NAMES = {1: ["NAME"], 3: ["NAMESPACE", "POD", "NAME"]}
"""The columns before the amounts, by their number. Two are the work of -A or of --containers."""
_BY_NAMESPACE, _BY_CONTAINER = ["NAMESPACE", "NAME"], ["POD", "NAME"]

_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_ROW = r"[ \t]*(?:[a-z0-9.-]+[ \t]+){1,3}[0-9]+m\b"
_TABLE = rf"^(?:{_ROW}[ \t]+[0-9]+Mi|[A-Z \t]*NAME[ \t]+{re.escape(_CPU)})"
_COMMAND = r"^(?>.*?\stop\s)(?:.*\s)?(?:pods?|po|nodes?|no)(?:\s|$)"
_NAMESPACE = r"\s(?:-n|--namespace)[ =]*([a-z0-9][a-z0-9-]*)(?:\s|$)"
_NOISE = re.compile(
    r"""\s*+(?:$ | \# | ``` | Warning:\s | \^C
    | [IWE][0-9]{4}\s[0-9]{2}:            # kubectl's log
    | .*[0-9]:[0-9]{2}:[0-9]{2}           # the output of `date`
    | (?:\S+\s+){0,5}?\S*[$%#>\u276f\u279c\u00bb](?:\s|$)  # a prompt
    )""",
    re.VERBOSE,
)
_HEAD = 8192


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Table(NamedTuple):
    command: str
    """The line that ran kubectl, if that was pasted too."""
    header: list[str]
    rows: list[_Row]


def is_top(text: str) -> bool:
    return re.search(_TABLE, re.sub(_COLOUR, "", text[:_HEAD]), re.MULTILINE) is not None


def read_top(text: str, file: str) -> list[PodStats]:
    """Each table is one sample. The same table twice is the same sample."""
    return [pod for table in _tables(text, file) for pod in _pods(table, file)]


def _tables(text: str, file: str) -> list[_Table]:
    lines = re.sub(_COLOUR, "", text).splitlines()
    tables = [_Table("", [], [])]
    named: set[tuple[str, ...]] = set()
    totals_follow = False
    for number, line in enumerate(lines, 1):
        cells, last = line.split(), tables[-1]
        if re.match(_ROW, line):
            # Without headers, only a name that comes round again shows where a table ends.
            if (names := tuple(cells[: _name_columns(cells)])) in named and not last.header:
                tables.append(_Table(last.command, [], []))
                named = set()
            named.add(names)
            tables[-1].rows.append(_Row(number, cells))
        elif _CPU in cells:
            tables.append(_Table(last.command, _header(cells, file, number), []))
        elif re.search(_COMMAND, line):
            tables.append(_Table(line, [], []))
            named = set()
        elif cells and not cells[0].strip("_"):
            totals_follow = True
        elif totals_follow:
            totals_follow = False
        elif not (_NOISE.match(line) or re.search(_COMMAND, "".join(lines[number : number + 1]))):
            last.rows.append(_Row(number, cells))
    return [table for table in tables if table.rows]


def _header(cells: list[str], file: str, line: int) -> list[str]:
    if any("%" in cell for cell in cells):
        raise Error("this is the output of `kubectl top node`; use `kubectl top pod`", file, line)
    for column in ("NAME", _MEMORY):
        if column not in cells:
            raise Error(f"the header has no `{column}` column", file, line)
    return cells


def _name_columns(cells: list[str]) -> int:
    is_cpu = (re.fullmatch("[0-9]+m", cell) for cell in cells[1:])
    return next((at for at, match in enumerate(is_cpu, 1) if match), 0)


def _inferred_header(table: _Table, file: str) -> list[str]:
    line, cells = table.rows[0]
    count = _name_columns(cells)
    if not 1 <= count <= 3:
        raise Error("this is not a line of `kubectl top pod`", file, line)
    _header([*(cell for cell in cells if "%" in cell), "NAME", _MEMORY], file, line)
    names = _NAMES.get(count) or _two_names(table)
    if names is None:
        message = "the columns cannot be told apart; leave out `--no-headers`"
        raise Error(message, file, line, help="or paste the command above its output")
    return [*names, _CPU, _MEMORY, *cells[count + 2 : count + 3]]


def _two_names(table: _Table) -> list[str] | None:
    """By the command's flags, or else by the column whose names look like those of pods."""
    if table.command:
        return _BY_CONTAINER if "--containers" in table.command else _BY_NAMESPACE
    first, second = (
        sum(looks_generated(cell) for row in table.rows for cell in row.cells[at : at + 1])
        for at in (0, 1)
    )
    return None if first == second else _BY_CONTAINER if first > second else _BY_NAMESPACE


def _amount(resource: str, cell: str) -> int:
    """In billionths. No pod is so small in bytes, so that is a line which has lost its end."""
    if resource == "memory" and re.fullmatch("[1-9][0-9]{0,4}", cell):
        raise ValueError
    return amount(cell).nano


def _pods(table: _Table, file: str) -> list[PodStats]:
    header = table.header or _inferred_header(table, file)
    flag = re.search(_NAMESPACE, table.command)
    moment = hash(tuple(sorted(tuple(row.cells) for row in table.rows)))
    found: dict[tuple[str, str | None], tuple[int, Samples]] = {}
    for line, cells in table.rows:
        if len(cells) != len(header):
            raise Error(f"expected {len(header)} columns and found {len(cells)}", file, line)
        row = dict(zip(header, cells, strict=True))
        pod, container = (row["POD"], row["NAME"]) if "POD" in row else (row["NAME"], WHOLE_POD)
        namespace = row.get("NAMESPACE") or (flag[1] if flag else None)
        _, samples = found.setdefault((pod, namespace), (line, {}))
        if (container, "memory") in samples:
            raise Error(f"`{pod}` is listed twice", file, line)
        for resource, column, example in ("cpu", _CPU, "250m"), ("memory", _MEMORY, "512Mi"):
            try:
                samples[container, resource] = {moment: _amount(resource, row[column])}
            except ValueError:
                message = f"`{row[column]}` is not an amount of {resource}, such as `{example}`"
                raise Error(message, file, line) from None
    return [
        sampled(*pod, samples, partial(Error, file=file, line=line))
        for pod, (line, samples) in found.items()
    ]
