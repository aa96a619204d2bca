"""Holds the quick way of reading YAML to the authority, on made-up and on damaged documents.

`python -m tools.fuzz_yaml [--cases N] [--seed N] [FOLDER ...]` also tries every document in the
folders, and damages those.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from policyengine.base.files import decode
from policyengine.manifests.yaml.event_positions import yaml_layout
from policyengine.manifests.yaml.limits import Unreadable
from policyengine.manifests.yaml.ordinary import read_ordinary
from policyengine.manifests.yaml.ordinary_positions import ordinary_layout
from policyengine.manifests.yaml.positions import Node
from policyengine.manifests.yaml.stream import split
from policyengine.manifests.yaml.values import Builder

ROOT = Path(__file__).parent.parent
WORDS = r"""
    y N yes No ON off True FALSE true false null Null ~ tRUE nULL inf nan -inf infinity .inf -.Inf
    .NaN NaN Infinity 0 -0 7 -12 010 08 0o7 0x1F 0b1 0b-1 1_000 _1 +1 1.0 1.50 .5 5. -.5 1e3 1E+3
    1e999 0.1.2 1:30 12:30:45 2001-01-01 2001-01-01T10:00:00Z 9223372036854775808 250m 2Gi 0bad
    << = - -- --- ... . .. -a a- a:b :a ?a a?b a#b a,b a[0] a{b} a'b a"b a\b $(A) ${A} %a a% é
    http://a/b?c=d&e *a &a !a !!str f:a k:{"a":1} a| a> @a 日本 😀
""".split()  # noqa: SIM905
ESCAPES = r"""
    \n \t \r \\ \" \' \/ \0 \a \b \e \N \_ \L \x41 \xe9 \u00e9 \u0000 \u001b \u0085 \u2028 \ud83d
    \ufffe \uFFFF \U0001F600 \U00110000 \q ''
""".split()  # noqa: SIM905
SCRAPS = [
    *"\n\n\n   \t\r:-#,[]{}'\"|>\\?&*!%@`0.",
    *"\0\x1b\x7f\x85\xa0\u2028\u2029\ufeff\ufffd\uffff",
    *("\r\n", "\n\n", "\n ", "\n  ", "\n    ", "\n- ", "\n  - ", "- ", ": ", ":\n", ", ", " #"),
    *(" # a: b", "\n#", "\n  #", "? ", "|\n", ">-\n", "|+\n", "|2\n", "\\\n", "\\ ", " \n", "\t\n"),
    *("[]", "{}", "\n...\n", "\n---\n", "\n%YAML 1.1\n", "<<: {a: 1}", "a: b", "k" * 1020),
]
CRUMBS = [*"aab1  \n\n\t-:#,?[]{}'\"\\|>.", "\n ", "\n  ", "\n  ", "\n   ", "- ", ": ", "c: ", " #"]
FRAMES = [
    *(("", ""), ("", ": x"), ("x: ", ""), ("- ", ""), ("- x: y", ""), ("x:\n", "\ny:")),
    *(("x: '", "'"), ('x: "', '"'), ("x: [", "]"), ("x: {", "}"), ("- {x: ", "}")),
    *(("x: |", ""), ("x: >\n  y", "\nz:"), ("- >+\n  y\n", ""), ("- x: |-\n   ", "")),
]


class Writer:
    """Documents in every style, mostly valid."""

    def __init__(self, dice: Random) -> None:
        self.dice = dice

    def one_in(self, count: int) -> bool:
        return self.dice.random() * count < 1

    def word(self) -> str:
        if self.one_in(9):
            return self.dice.choice(WORDS)
        if self.one_in(20):
            return "".join(self.dice.choices("00119._-+eExob", k=self.dice.randint(1, 5)))
        return "".join(self.dice.choices("abcdefnoy", k=self.dice.randint(1, 5)))

    def line_end(self, column: int) -> str:
        if not self.one_in(7):
            return "\n"
        margin = " " * self.dice.randint(0, column + 5)
        return self.dice.choice([" \n", " # a\n", "\n\n", f"\n{margin}\n", f"\n{margin}# a: b\n"])

    def prose(self, column: int, extras: list[str]) -> str:
        parts = [self.word()]
        while self.one_in(2):
            if self.one_in(2):
                margin = " " * (column + self.dice.choice([0, 1, 2, 2, 2, 4]))
                blank = " " * self.dice.randint(0, column + 4)
                parts.append(
                    self.dice.choice(["", "", "", " ", "\n", f"\n{blank}"]) + f"\n{margin}"
                )
            else:
                parts.append(self.dice.choice([" ", " ", "  ", ""]))
            parts.append(self.dice.choice(extras) if self.one_in(3) else self.word())
        return "".join(parts)

    def scalar(self, column: int) -> str:
        quote = self.dice.choice(["", "", "", "'", '"'])
        if not quote:
            return self.prose(column, ["- a", "-", "'a'", '"', "[a]", "{", "|", "&a", "?", "%"])
        extras = [*ESCAPES, *ESCAPES[:5] * 4, "", " ", "\t", ": ", " #", "- ", "\\", "\\ "]
        return quote + ("" if self.one_in(12) else self.prose(column, extras)) + quote

    def key(self) -> str:
        quote = self.dice.choice("'\"") if self.one_in(8) else ""
        return f"{quote}{self.word()}{quote}:"

    def flow(self, column: int, depth: int) -> str:
        def space() -> str:
            if self.one_in(6):
                return self.line_end(column) + " " * (column + self.dice.choice([0, 1, 2, 2, 2]))
            return self.dice.choice(["", " "])

        opener, closer = self.dice.choice(["[]", "{}"])
        items = []
        for _ in range(self.dice.randint(0, 3)):
            key = f"{self.key()} {space()}" if (opener == "{") != self.one_in(40) else ""
            nested = depth < 3 and self.one_in(4)
            value = self.flow(column, depth + 1) if nested else self.scalar(column)
            items.append(space() + key + value + (space() if self.one_in(5) else ""))
        return opener + ",".join(items) + ("," if self.one_in(9) else "") + space() + closer

    def block_scalar(self, column: int) -> str:
        step = self.dice.choice([1, 2, 2, 4])
        chomping, stated = self.dice.choice(["", "-", "+"]), str(step) if self.one_in(5) else ""
        text = self.dice.choice("|>") + "".join(self.dice.sample([chomping, stated], 2))
        text += self.line_end(column)
        for _ in range(self.dice.randint(0, 4)):
            lead = self.dice.choice([" ", "  ", "\t", "# ", "- ", "a: "]) if self.one_in(3) else ""
            text += " " * (column + step) + lead + ("" if self.one_in(9) else self.word())
            text += self.line_end(column)
        return text

    def value(self, column: int, depth: int) -> str:
        """What follows a key or a dash at `column`."""
        kind = self.dice.randrange(12)
        if kind < 4 and depth < 4:
            inner = column + self.dice.choice([0, 1, 2, 2, 2, 2, 4])
            return self.line_end(column) + self.block(inner, depth + 1)
        if kind == 4:
            return self.line_end(column)
        lead = self.line_end(column) + " " * (column + 2) if self.one_in(10) else " "
        if kind < 7:
            return lead + self.block_scalar(column)
        text = self.flow(column, 0) if kind == 7 else self.scalar(column)
        return lead + text + self.line_end(column)

    def block(self, column: int, depth: int) -> str:
        text, listed = "", self.one_in(3)
        for _ in range(self.dice.randint(1, 3)):
            text += " " * column
            if listed and depth < 4 and self.one_in(2):
                text += (
                    "-" + self.block(column + self.dice.choice([2, 2, 4]), depth + 1)[column + 1 :]
                )
            else:
                text += ("-" if listed else self.key()) + self.value(column, depth)
        return text


def damaged(text: str, dice: Random) -> str:
    at = dice.randrange(len(text))
    line = text.rfind("\n", 0, at) + 1
    end = text.find("\n", at) + 1 or len(text)
    match dice.randrange(7):
        case 0:
            return text[:line] + " " * dice.randint(0, 2) + text[line + dice.randint(0, 2) :]
        case 1:
            return text[:line] + text[line:end] * dice.choice([0, 2]) + text[end:]
        case 2:
            return text[:at] + re.sub(r"\b\w+", lambda _: dice.choice(WORDS), text[at:], count=1)
        case 3:
            at = dice.choice([line, end - 1])
    return text[:at] + dice.choice(SCRAPS) + text[at + dice.randrange(3) :]


def cases(seed: int, samples: list[str]) -> Iterator[str]:
    """In turn: one made up, the same damaged, a jumble, and a damaged part of a sample."""
    dice = Random(seed)
    writer = Writer(dice)
    while True:
        yield (text := writer.block(dice.choice([0, 0, 0, 2]), dice.randint(1, 4)))
        yield damaged(text, dice)
        opener, closer = dice.choice(FRAMES)
        yield opener + "".join(dice.choices(CRUMBS, k=dice.randint(1, 7))) + closer + "\n"
        lines = dice.choice(samples).splitlines(keepends=True)
        first = dice.randrange(max(len(lines) - 20, 1))
        # From a line that is indented no more than those that follow it.
        part = lines[first : first + 30]
        indents = [len(line) - len(line.lstrip(" ")) if line.strip() else 999 for line in part]
        text = "".join(part[indents.index(min(indents)) :])
        for _ in range(dice.randint(1, 2)):
            text = damaged(text, dice) or "\n"
        yield text.removesuffix("\n") + "\n"


def _outline(node: Node) -> Any:
    steps = [key.name for key, _ in node.pairs or ()] or range(len(node.items or ()))
    inside = [[_outline(each) for each in node.child(step) or () if each] for step in steps]
    return node.start, node.end, steps, inside


def disagreement(text: str, value: Any, start: int) -> str | None:
    """How the authority differs from what `read_ordinary` gave."""
    builder = Builder(text)
    try:
        expected = builder.build()
    except Unreadable as failure:
        return f"it is refused: {failure.message}"
    if repr(value) != repr(expected):
        return f"{value!r:.300} should be {expected!r:.300}"
    if builder.irregular or start != builder.start:
        return "something is lost, or the start is wrong"
    if value is None or "\r" in text:
        return None
    same = _outline(ordinary_layout(text, start)) == _outline(yaml_layout(text))
    return None if same else "the positions differ"


def compare(texts: Iterable[str]) -> tuple[int, list[tuple[str, str]]]:
    """How many were read the quick way, and each that was misread, with how."""
    taken, faults = 0, []
    for text in texts:
        if (found := read_ordinary(text)) is not None:
            taken += 1
            if fault := disagreement(text, *found):
                faults.append((text, fault))
    return taken, faults


def documents_in(folders: Iterable[Path]) -> list[str]:
    """Those of the folders' YAML files, and those that were put to kubectl."""
    files = (path for folder in folders for path in sorted(folder.rglob("*.y*ml")))
    texts = [decode(path.read_bytes()) for path in files if path.is_file()]
    recorded = (ROOT / "tests/cases/yaml.jsonl").read_text(encoding="utf-8").split("\n")[:-1]
    texts += [case["text"] for case in map(json.loads, recorded) if "text" in case]
    return [each.text.removesuffix("\n") + "\n" for text in texts for each in split("", text, 0, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / "examples"])
    parser.add_argument("--cases", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    samples = documents_in(options.folders)
    made = islice(cases(options.seed, [each[:20_000] for each in samples]), options.cases)
    failed = False
    for texts, count in (samples, len(samples)), (made, options.cases):
        taken, faults = compare(texts)
        for text, fault in sorted(faults, key=lambda each: len(each[0]))[:20]:
            print(f"{text!r:.600}\n    {fault}")
        print(f"{count:,} documents, {taken:,} read the quick way, {len(faults):,} misread")
        failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
