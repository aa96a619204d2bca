"""Tells manifests from the other YAML in a repository: templates, and other tools' files."""

import os
import re
from collections.abc import Iterator

from policyengine.base.json_paths import Json
from policyengine.manifests.header import KUSTOMIZE_GROUP, miscased
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.unknowns import EXPRESSION
from policyengine.manifests.yaml.document import Document
from policyengine.manifests.yaml.limits import Malformed, PastLimit, Unreadable
from policyengine.model.versions import DEFAULT
from policyengine.model.workloads import api_group
from policyengine.schema.registry import GROUPS_WITHOUT_DOT, KNOWN_KINDS

_OPENERS = ("{{", "{%", "<%")
_OF_AN_ALERT = r"\{\{[^{}$]*+\$(?:labels|value|externalLabels|externalURL)\b[^{}]*+\}\}"
"""Prometheus defines these variables. Any other renderer needs them declared, with `:=`."""
_FILLED = "$filled"
_TOP = """
    kind status data stringData binaryData rules subjects roleRef aggregationRule webhooks template
    provisioner value handler subsets endpoints secrets imagePullSecrets items
    automountServiceAccountToken
"""
_TOP_FIELDS = frozenset(_TOP.split())
_SIGNS = (
    r"""(?m)(?:^["']?(?:kind|metadata|spec|stringData)|\b(?:containers|matchLabels))["']?\s*:"""
)

FOREIGN = "not a Kubernetes object"
TEMPLATE = "an un-rendered template"
KUSTOMIZATION = "a kustomization"
BROKEN = "invalid YAML with no sign of Kubernetes"


def is_chart_template(file: str, text: str) -> bool:
    """Helm renders everything under a chart's `templates`, quoted or not."""
    if "{" not in text or "{{" not in text:
        return False
    parts = os.path.abspath(file).split(os.sep)
    return any(
        part == "templates" and os.path.isfile(os.sep.join([*parts[:index], "Chart.yaml"]))
        for index, part in enumerate(parts)
    )


def is_ytt_template(text: str) -> bool:
    """ytt computes a value from a comment. Inside a block scalar, the same text is only text."""
    if "@" not in text or ": #@ " not in text:
        return False
    # No token can start with `@`, so the parser stops at the first that is outside a scalar.
    failure = _failure(text.replace(": #@ ", ": @@ "))
    return failure is not None and text.startswith("#@ ", failure.index)


def breaks_on_template(document: Document) -> bool:
    """Whether template syntax is what keeps a document from being read."""
    text = document.text
    if isinstance(document.failure, PastLimit):
        return False
    rendered = text if ":=" in text else re.sub(_OF_AN_ALERT, "", text)
    if not any(opener in rendered for opener in (*_OPENERS, "${")):
        return False
    if not mentions_object(text):
        return True
    # No token can start with `@`, so the parser stops at the first opener outside a scalar.
    failure = _failure(re.sub(r"\{(?=[{%])|<(?=%)", "@", text))
    if failure and text.startswith(_OPENERS, failure.index):
        return True
    whole_lines = re.sub(rf"(?m)^[ \t]*(?:{EXPRESSION})[ \t\r]*$", "", text)
    filled = re.sub(EXPRESSION, _FILLED, whole_lines)
    if filled == text:
        return False
    try:
        value = _built(filled)
    except Unreadable:
        return False
    if whole_lines != text or any(opener in text for opener in _OPENERS):
        return True
    # In `[sh, -c, echo ${HOME}]` the variable is the shell's, and its quotes were forgotten.
    return not isinstance(value, dict) or _is_substituted(value, filled)


def _is_substituted(value: Json, filled: str) -> bool:
    """Whether a placeholder stands where no shell would read it."""
    commands = "\n".join(_commands(value))
    return commands.count(_FILLED) < filled.count(_FILLED) - _commented(filled)


def _commented(filled: str) -> int:
    return sum(comment.count(_FILLED) for comment in re.findall(r"(?m)^[ \t]*#.*", filled))


def _commands(value: object, inside: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _commands(item, key in ("command", "args"))
    elif isinstance(value, list):
        for item in value:
            yield from _commands(item, inside)
    elif inside:
        yield str(value)


def mentions_object(text: str) -> bool:
    folded = text.lower().replace("\0", "")
    return "apiversion" in folded or ("kind" in folded and "metadata" in folded)


def _built(text: str) -> object:
    from policyengine.manifests.yaml.values import Builder

    return Builder(text).build()


def _failure(text: str) -> Unreadable | None:
    try:
        _built(text)
    except Unreadable as failure:
        return failure
    return None


def why_skip_file(text: str) -> str | None:
    """Why a file that kubectl cannot read in full was never meant for it."""
    if mentions_object(text):
        return None
    from policyengine.manifests.yaml.dialect import first_error

    # The standard allows more than kubectl does.
    if first_error(text) is None:
        return FOREIGN
    # A manifest that has lost its top still has Kubernetes' fields.
    return None if re.search(_SIGNS, text) else BROKEN


def why_skip_unreadable(document: Document, failure: Unreadable) -> str | None:
    """Why a document that kubectl would refuse was never meant for it."""
    if document.failure and breaks_on_template(document):
        return TEMPLATE
    # Many a .json file has comments, but broken YAML may be a manifest with its top missing.
    if isinstance(failure, Malformed) and not document.file.lower().endswith(".json"):
        return None
    if document.failure is None and not _holds_objects(document.value):
        return FOREIGN
    return None if mentions_object(document.text) else FOREIGN


def _holds_objects(value: object) -> bool:
    return isinstance(value, dict) and "apiVersion" in value


def _is_flat(data: Json) -> bool:
    """Whether it has settings at its top that no built-in kind has, and no misspelt `kind`."""
    others = data.keys() - {"apiVersion", "metadata"}
    return (
        bool(others)
        and others.isdisjoint(_TOP_FIELDS)
        and not any(isinstance(value, str) and value in KNOWN_KINDS for value in data.values())
    )


def _lacks_only_version(manifest: Manifest) -> bool:
    """Other tools' files of this shape have a `version`, or a kind in lower case."""
    return (
        not manifest.api_version
        and manifest.kind[:1].isupper()
        and manifest.name is not None
        and "spec" in manifest.data
        and "version" not in manifest.data
    )


def why_skip(manifest: Manifest, text: str) -> str | None:
    """Why a mapping that was read from `text` is not a manifest."""
    data, version = manifest.data, manifest.api_version or ""
    if manifest.kind not in KNOWN_KINDS:
        if version.startswith(KUSTOMIZE_GROUP) or str(manifest.file).endswith(KUSTOMIZATION_NAMES):
            return KUSTOMIZATION
        group = api_group(version)
        ours = group in GROUPS_WITHOUT_DOT and version != "builtin"
        versioned = version or miscased(data, "apiVersion")
        shaped = "metadata" in data or "spec" in data
        meant = ours or "." in group or manifest.kind.lower() in map(str.lower, KNOWN_KINDS)
        if versioned and shaped and not meant:
            from policyengine.schema.near_misses import slip

            meant = slip(version, manifest.kind, DEFAULT) is not None
        # An installer's configuration may have a version and a name, but is of no API group.
        kindless = not manifest.kind and "spec" not in data and _is_flat(data)
        if kindless or not ((versioned and shaped and meant) or _lacks_only_version(manifest)):
            return FOREIGN
    elif not version and not {"metadata", "spec"} & data.keys():
        return FOREIGN
    if is_ytt_template(text):
        return TEMPLATE
    return None
