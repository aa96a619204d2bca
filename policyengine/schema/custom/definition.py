"""A CustomResourceDefinition: the kind that it adds, and what the server would refuse in it."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from policyengine.base.errors import Problem
from policyengine.base.json_paths import Json, dig, text_at
from policyengine.schema.custom.structure import PRESERVES
from policyengine.schema.custom.version import Version
from policyengine.schema.formats import TESTS

_is_word = TESTS["version"]
_APPROVAL = "api-approved.kubernetes.io"


class Definition:
    """It can be built from any data. What has the wrong shape is absent."""

    def __init__(self, data: Json) -> None:
        self._data = data
        self.group = text_at(data, "spec", "group")
        self.kind = text_at(data, "spec", "names", "kind")
        self.plural = text_at(data, "spec", "names", "plural")
        self.is_namespaced = text_at(data, "spec", "scope") != "Cluster"
        self.has_webhook = text_at(data, "spec", "conversion", "strategy") == "Webhook"
        """For converting between its versions. If not, they differ only in their schemas."""
        listed = dig(data, ("spec", "versions"))
        self._listed: list[Any] = listed if isinstance(listed, list) else []
        self.versions = {
            each["name"]: Version(each, ("spec", "versions", index), data["spec"])
            for index, each in enumerate(self._listed)
            if text_at(each, "name")
        }
        self.served = [name for name, version in self.versions.items() if version.is_served]

    def faults(self) -> list[Problem]:
        """Those that the schema of the kind CustomResourceDefinition does not show."""
        found = [fault for version in self.versions.values() for fault in version.faults]
        if self.group and self.plural:
            found += self._name_faults()
        if text_at(self._data, "spec", "scope") not in ("", "Cluster", "Namespaced"):
            found.append(Problem(("spec", "scope"), "`scope` must be `Namespaced` or `Cluster`"))
        if self.versions and sum(dig(each, ("storage",)) is True for each in self._listed) != 1:
            found.append(Problem(("spec", "versions"), "exactly one version needs `storage: true`"))
        names = [text_at(each, "name") for each in self._listed]
        for index, name in enumerate(names):
            if name and (name in names[:index] or not _is_word(name)):
                message = f"the version `{name}` is repeated, or is no lower-case name like `v1`"
                found.append(Problem(("spec", "versions", index, "name"), message))
        found += self._scale_faults()
        path = ("spec", "preserveUnknownFields")
        if dig(self._data, path) is True and not dig(self._data, ("metadata", "uid")):
            help = f"set `{PRESERVES}: true` in the schema"
            found.append(Problem(path, "a new CRD cannot have `preserveUnknownFields: true`", help))
        return found

    def _scale_faults(self) -> Iterator[Problem]:
        for index, part in product(range(len(self._listed)), ("spec", "status")):
            path = ("spec", "versions", index, "subresources", "scale", f"{part}ReplicasPath")
            if isinstance(text := dig(self._data, path), str) and not text.startswith(f".{part}."):
                yield Problem(path, f"`{path[-1]}` must be a path that starts with `.{part}.`")

    def _name_faults(self) -> list[Problem]:
        found = []
        if text_at(self._data, "metadata", "name") not in (
            "",
            name := f"{self.plural}.{self.group}",
        ):
            message = "a CRD's name must be its plural and its group"
            found.append(Problem(("metadata", "name"), message, f"name it `{name}`"))
        if "." not in self.group:
            message = "the group must be a domain, with at least one dot"
            found.append(Problem(("spec", "group"), message))
        is_protected = f".{self.group}".endswith((".k8s.io", ".kubernetes.io"))
        if is_protected and not text_at(self._data, "metadata", "annotations", _APPROVAL):
            message = f"a group of Kubernetes' own domains needs the annotation `{_APPROVAL}`"
            found.append(Problem(("spec", "group"), message, "use a domain of your own"))
        for key in "plural", "singular", "kind", "listKind":
            text = text_at(self._data, "spec", "names", key)
            label = text.lower() if key.lower().endswith("kind") else text
            if not _is_word(label):
                message = f"`{key}` is `{text}`, and must be a DNS label that starts with a letter"
                found.append(Problem(("spec", "names", key), message))
        return found
