"""Writes facts.md and rules.md in docs/reference from the source. `make docs` runs it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from policyengine.commands.rules import describe
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.settings.config import Config
from policyengine.facts.kubelet.eviction import Candidate
from policyengine.facts.properties import PROPERTIES
from policyengine.facts.subject import Container, Pod, Subject
from policyengine.facts.vocabulary import KubernetesVocabulary
from policyengine.language import types
from policyengine.language.editing.symbols import field_doc, type_text
from policyengine.language.runtime.values import show

DOCS = Path(__file__).parent.parent / "docs" / "reference"
NOTICE = "Generated from the source by `make docs`."

HOLDERS = {Subject: "", Pod: "pod.", Container: "container."}
"""The records to which every module adds facts."""
TOPICS = {
    "Objects, pods and containers": ("facts.subject", "facts.pod"),
    "Text and numbers": ("language.",),
    "Durations, images, versions and addresses": ("language.runtime.notations",),
    "Nodes and scheduling": (
        "facts.nodes",
        "facts.scheduler",
        "facts.kubelet.placement",
        "facts.kubelet.pinning",
    ),
    "Memory and eviction": ("facts.kubelet.memory", "facts.kubelet.eviction"),
    "Related objects and controllers": ("facts.related.", "facts.controllers"),
    "Start-up boosts and resizes": ("facts.kubelet.startup", "facts.kubelet.resize"),
    "For the built-in rules on the kubelet": ("facts.kubelet.",),
    "For the built-in rules on the API server": ("facts.apiserver.", "facts.admission"),
    "For other built-in rules": ("",),
}
"""What people need first comes first. A module goes under the longest prefix of its name."""


class _Entry(NamedTuple):
    module: str
    record: types.Record | None
    name: str
    field: types.Field


def pages() -> dict[str, str]:
    return {"facts.md": "\n".join(_facts()) + "\n", "rules.md": "\n".join(_rules()) + "\n"}


def _table(heading: tuple[str, ...], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield ""
    for row in (heading, ["---"] * len(heading), *rows):
        yield "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"


def _type(field: types.Field) -> str:
    return type_text(field.type, field.optional)


def _entries(vocabulary: KubernetesVocabulary) -> Iterator[_Entry]:
    """Every fact and function. A record that is not among `HOLDERS` is a table of its own."""
    for holder, record in vocabulary.records.items():
        for field in record.fields.values():
            if field.access == "attribute":
                module = field.module if holder in HOLDERS and field.module else holder.__module__
                if holder in HOLDERS:
                    yield _Entry(module, None, HOLDERS[holder] + field.name, field)
                else:
                    yield _Entry(module, record, field.name, field)
    for name, function in vocabulary.functions.items():
        call = f"{name}({', '.join(f'{p.name}: {_type(p)}' for p in function.parameters)})"
        yield _Entry(function.result.module or "", None, call, function.result)


def _topic(module: str) -> str:
    path = module.removeprefix("policyengine.")
    prefixes = [(p, topic) for topic, owned in TOPICS.items() for p in owned if path.startswith(p)]
    return max(prefixes, key=lambda pair: len(pair[0]))[1]


def _position(entry: _Entry) -> tuple[bool, int, str]:
    holder = "".join(entry.name.rpartition(".")[:2])
    return "(" in entry.name, [*HOLDERS.values(), holder].index(holder), entry.name


def _section(entries: list[_Entry]) -> Iterator[str]:
    def table(members: Iterable[_Entry]) -> Iterator[str]:
        ordered = sorted(members, key=_position)
        rows = [(f"`{e.name}`", f"`{_type(e.field)}`", field_doc(e.field)) for e in ordered]
        return _table(("Name", "Type", "Meaning"), rows) if rows else iter(())

    yield from table(entry for entry in entries if entry.record is None)
    for name, record in sorted({e.record.name: e.record for e in entries if e.record}.items()):
        heading = "In an eviction order" if name == Candidate.__name__ else name
        yield from ("", f"### {heading}", "", record.doc)
        yield from table(entry for entry in entries if entry.record is record)


def _facts() -> Iterator[str]:
    vocabulary = KubernetesVocabulary()
    topics: dict[str, list[_Entry]] = {topic: [] for topic in TOPICS}
    for entry in _entries(vocabulary):
        topics[_topic(entry.module)].append(entry)
    topics = {topic: entries for topic, entries in topics.items() if entries}
    yield from ("# Facts", "", f"What [rules](language.md) can read. {NOTICE}")
    yield "`?` marks a value that may be absent. `pod` stands for any `Pod`, and `container` for"
    yield "any `Container`, which also has the fields of Kubernetes' Container, as written."
    links = (f"[{topic}](#{topic.lower().replace(',', '').replace(' ', '-')})" for topic in topics)
    yield from ("", ", ".join([*links, "[Constants](#constants)", "[Properties](#properties)"]))
    for topic, entries in topics.items():
        yield from ("", f"## {topic}", *_section(entries))
    enums = sorted(set(vocabulary.constants.values()), key=lambda type: type.name)
    constants = ((f"`{e.name}`", ", ".join(f"`{c}`" for c in e.choices)) for e in enums)
    yield from ("", "## Constants", *_table(("Type", "Values, in order"), constants))
    properties = ((f"`{name}`", meaning) for name, meaning in PROPERTIES.items())
    yield from ("", "## Properties", *_table(("A rule that `is`", "Meaning"), properties))


def _rules() -> Iterator[str]:
    yield from ("# Built-in rules", "", f"{NOTICE} `policyengine rules ID` shows a rule's source.")
    yield "`practices`, `rightsizing`, `security` and `strict` are opt-in, `resize` is run by that"
    yield "command, and the rest are on by default."
    for name, files in groupby(Evaluator(Config()).packs, lambda pack: pack.name):
        packs = list(files)
        rows = (
            (f"`{r.id}`", ", ".join(r.outcomes), ", ".join(r.needs), r.doc)
            for r in (describe(rule, True) for pack in packs for rule in pack.rules)
        )
        yield from ("", f"## {name}", *_table(("Rule", "Outcome", "Needs", "Meaning"), rows))
        parameters = [
            (f"`{p.name}`", f"`{p.type}`", "" if p.required else show(p.default), p.doc)
            for pack in packs
            for p in pack.parameters.values()
        ]
        if parameters:
            yield from _table(("Parameter", "Type", "Default", "Meaning"), parameters)


if __name__ == "__main__":
    for file, content in pages().items():
        (DOCS / file).write_text(content, encoding="utf-8")
