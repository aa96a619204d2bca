"""The layout of any YAML document, with its values, styles and anchors, from libyaml's events."""

from collections.abc import Callable
from typing import Any

from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from policyengine.manifests.yaml.dialect import tolerant_events
from policyengine.manifests.yaml.positions import Node
from policyengine.manifests.yaml.values import is_merge, scalar

_ENDS = (MappingEndEvent, SequenceEndEvent)


def yaml_layout(text: str) -> Node:
    """The layout of a document that is known to be readable."""
    following = tolerant_events(text)
    following()
    following()
    return _yaml_node(following(), following, {})


def _yaml_node(event: Any, following: Callable[[], Any], anchors: dict[str, Node]) -> Node:
    kind = type(event)
    node = Node(event.start_mark.index, event.end_mark.index)
    if kind is AliasEvent:
        node.target = anchors[event.anchor]
        node.target.aliased = True
        # Worked out now, a chain of merges is never followed by recursion.
        _ = node.target.fields
        return node
    if event.anchor:
        node.anchor = event.anchor
        anchors[event.anchor] = node
    node.tag = event.tag
    if kind is ScalarEvent:
        node.value, node.style, node.merges = scalar(event), event.style, is_merge(event)
        return node
    node.flow, node.is_mapping = event.flow_style, kind is MappingStartEvent
    children = []
    while type(event := following()) not in _ENDS:
        children.append(_yaml_node(event, following, anchors))
    node.end = event.end_mark.index if node.flow else children[-1].end
    node.children = children
    return node
