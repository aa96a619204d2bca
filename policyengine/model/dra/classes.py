"""The DeviceClass that supplies an extended resource."""

from collections.abc import Callable, Iterable

from policyengine.base.json_paths import Json, dig
from policyengine.model.apiserver.classes import newest
from policyengine.model.resource_names import DEVICE_CLASS
from policyengine.model.versions import DRA_EXTENDED_RESOURCES, Version
from policyengine.model.workloads import api_group


def name_of(item: Json) -> str:
    return str(dig(item, ("metadata", "name")) or "")


def of_group(items: Iterable[Json]) -> list[Json]:
    return [item for item in items if api_group(str(item.get("apiVersion"))) == "resource.k8s.io"]


def class_for(resource: str, objects: Callable[[str], list[Json]], version: Version) -> str | None:
    if "/" not in resource or not version.has(DRA_EXTENDED_RESOURCES):
        return None
    if resource.startswith(DEVICE_CLASS):
        return resource.removeprefix(DEVICE_CLASS)
    classes = of_group(objects("DeviceClass"))
    found = newest(c for c in classes if dig(c, ("spec", "extendedResourceName")) == resource)
    return name_of(found) if found else None
