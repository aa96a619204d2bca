"""Where each key and value of a document lies in its text. Built only on demand."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from policyengine.base.json_paths import Path
from policyengine.manifests.yaml.scalars import json_key


class Node:
    """A scalar, an alias, a list (`items`) or a mapping (`pairs`), from `start` up to `end`."""

    children: list[Node] | None = None
    """A list's items, or a mapping's keys and values in turn."""
    is_mapping = False
    value: Any = None
    style = ""
    """A scalar's quote or block indicator."""
    flow = False
    tag: str | None = None
    anchor: str | None = None
    target: Node | None = None
    """The node that an alias names."""
    aliased = False
    merges = False
    """Whether this is the key `<<`."""
    _fields: dict[str, tuple[Node, Node]] | None = None

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end

    @cached_property
    def items(self) -> list[Node] | None:
        return None if self.children is None or self.is_mapping else self._nodes()

    @cached_property
    def pairs(self) -> list[tuple[Node, Node]] | None:
        if not self.is_mapping:
            return None
        nodes = self._nodes()
        return list(zip(nodes[::2], nodes[1::2], strict=True))

    @property
    def has_members(self) -> bool:
        return bool(self.children)

    def _nodes(self) -> list[Node]:
        return self.children or []

    @property
    def resolved(self) -> Node:
        return self.target or self

    @property
    def name(self) -> str:
        """What this node reads as when it is a key."""
        return json_key(self.resolved.value)

    @property
    def fields(self) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values by name, as kubectl reads them: the later of two wins."""
        if self._fields is None:
            self._fields = {}
            for key, value in self.pairs or ():
                self._fields |= value.merged_fields() if key.merges else {key.name: (key, value)}
        return self._fields

    def merged_fields(self) -> dict[str, tuple[Node, Node]]:
        """What this brings in as the value of `<<`."""
        sources = reversed([self] if self.items is None else self.items)
        return {name: pair for each in sources for name, pair in each.resolved.fields.items()}

    def descendants(self) -> Iterator[Node]:
        """This node and all that are written inside it."""
        yield self
        for child in self.items or (node for pair in self.pairs or () for node in pair):
            yield from child.descendants()

    def child(self, step: str | int) -> tuple[Node | None, Node] | None:
        """The key, if this is a mapping, and the value that one step of a path leads to."""
        items = self.resolved.items
        if items is not None:
            return (None, items[step]) if isinstance(step, int) and 0 <= step < len(items) else None
        return self.resolved.fields.get(step) if isinstance(step, str) else None

    def follow(self, path: Path) -> list[tuple[Node | None, Node]]:
        """This node, then each key and value on the way to `path`, as far as it exists."""
        trail: list[tuple[Node | None, Node]] = [(None, self)]
        for step in path:
            child = trail[-1][1].child(step)
            if child is None:
                break
            trail.append(child)
        return trail


def flow_layout(tokens: Iterable[Node | tuple[str, int]]) -> Node:
    """The layout of brackets or braces, from its scalars and each sign's index."""
    stack: list[tuple[int, list[Node]]] = [(0, [])]
    for token in tokens:
        if isinstance(token, Node):
            stack[-1][1].append(token)
        elif token[0] in "[{":
            stack.append((token[1], []))
        else:
            start, children = stack.pop()
            node = Node(start, token[1] + 1)
            node.children, node.is_mapping, node.flow = children, token[0] == "}", True
            stack[-1][1].append(node)
    return stack[0][1][0]


def json_layout(text: str) -> Node:
    """The layout of a valid JSON value, which libyaml does not always take."""
    tokens = re.finditer(r'[][{}]|"[^"\\]*+(?:\\.[^"\\]*+)*+"|[^][{}\s,:]+', text)
    return flow_layout(map(_json_token, tokens))


def _loads(word: str) -> Any:
    import json

    return json.loads(word)


def _json_token(token: re.Match[str]) -> Node | tuple[str, int]:
    if token[0] in "[]{}":
        return token[0], token.start()
    node, word = Node(*token.span()), token[0]
    node.style = '"' if word[0] == '"' else ""
    node.value = word[1:-1] if node.style and "\\" not in word else _loads(word)
    return node
