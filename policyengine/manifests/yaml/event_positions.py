"""The layout of any YAML document, with its values, styles and anchors, from libyaml's events."""

from collections.abc import Callable
from typing import Any

from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from policyengine.manifests.yaml.dialect import tolerant_events
from policyengine.manifests.yaml.positions import Node
from policyengine.manifests.yaml.values import is_merge, scalar

_ENDS = (MappingEndEvent, SequenceEndEvent)


class _Collection(Node):
    def _nodes(self) -> list[Node]:
        children = self.children or []
        # In place, so that a huge mapping is never held as both events and nodes.
        for index, each in enumerate(children):
            if type(each) is ScalarEvent:
                children[index] = _scalar_node(each)
        return children


def yaml_layout(text: str) -> Node:
    """The layout of a document that is known to be readable."""
    following = tolerant_events(text)
    following()
    following()
    return _yaml_node(following(), following, {})


def _yaml_node(event: Any, following: Callable[[], Any], anchors: dict[str, Node]) -> Node:
    kind = type(event)
    if kind is ScalarEvent:
        node = _scalar_node(event)
    else:
        node = _Collection(event.start_mark.index, event.end_mark.index)
    if kind is AliasEvent:
        node.target = anchors[event.anchor]
        node.target.aliased = True
        # Worked out now, a chain of merges is never followed by recursion.
        _ = node.target.fields
        return node
    if event.anchor:
        node.anchor = event.anchor
        anchors[event.anchor] = node
    if kind is ScalarEvent:
        return node
    node.tag, node.flow, node.is_mapping = event.tag, event.flow_style, kind is MappingStartEvent
    children: list[Any] = []
    while (kind := type(event := following())) not in _ENDS:
        # A finding needs only the scalars along its path, so they stay events until asked for.
        waits = kind is ScalarEvent and not event.anchor
        children.append(event if waits else _yaml_node(event, following, anchors))
    last = event if node.flow else children[-1]
    node.end = last.end if isinstance(last, Node) else last.end_mark.index
    node.children = children
    return node


def _scalar_node(event: Any) -> Node:
    node = Node(event.start_mark.index, event.end_mark.index)
    node.value, node.style, node.merges = scalar(event), event.style, is_merge(event)
    node.tag = event.tag
    return node
