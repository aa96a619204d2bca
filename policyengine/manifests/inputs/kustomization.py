"""One kustomization file, as far as it bears on what is a whole object."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from policyengine.base.errors import Error
from policyengine.base.files import read_text
from policyengine.base.json_paths import Json, Path, dig, pointer
from policyengine.base.regex import regex
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.yaml import limits
from policyengine.manifests.yaml.stream import documents

# kustomize reads its keys in any case, so these are folded.
_RESOURCES = ("resources", "bases", "components")
_PLUGINS = ("transformers", "generators", "validators")
_LISTS_OF_PATHS = (*_RESOURCES, *_PLUGINS, "crds", "configurations", "patchesstrategicmerge")
_GENERATORS = ("configmapgenerator", "secretgenerator")
_HOLDERS = (*_GENERATORS, "patches", "patchesjson6902", "replacements", "openapi", "helmcharts")
_PATH_KEYS = (
    *("path", "paths", "files", "env", "envs", "targetfilepath"),
    *("valuesfile", "additionalvaluesfiles"),
)
_URL = r"(?i)\w+://"
_REPOSITORY = r"git::|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]*[/:]"


class Entry(NamedTuple):
    """A file, a directory or a URL that a kustomization names."""

    path: Path
    text: str
    located: str

    @property
    def field(self) -> str:
        return str(self.path[0]).casefold()

    @property
    def is_resource(self) -> bool:
        """Whether it may be another kustomization."""
        return self.field in (*_RESOURCES, *_PLUGINS)

    @property
    def is_remote(self) -> bool:
        """A repository is cloned even if a directory here has that name."""
        return bool(re.match(f"{_URL}|{_REPOSITORY}" if self.is_resource else _URL, self.text))


class Kustomization:
    """Whatever is malformed here is left for kustomize to report."""

    def __init__(self, path: str, text: str | None = None) -> None:
        relative = os.path.relpath(path)
        self.name = path if relative.startswith(os.pardir) else relative
        self.path = path
        self._directory = os.path.dirname(path)
        found = documents(self.name, file_text(path) if text is None else text)
        self._document = next((each for each in found if each.value), None)
        self._data = self._document.value if self._document else None
        self.resources = [
            self._locate(entry) for entry in self._entries(*_RESOURCES) if isinstance(entry, str)
        ]
        self._patches = [
            _spelt_out(entry)
            for entry in self._entries("patches", "patchesStrategicMerge", "patchesJson6902")
        ]
        self._patches += map(_spelt_out, self._transformer_patches())
        self.patch_files = {self._locate(p["path"]) for p in self._patches if p.get("path")}

    @property
    def is_component(self) -> bool:
        return bool(_field(self._data, "kind") == "Component")

    @property
    def affixes(self) -> tuple[str, str]:
        """What it puts before and after each name."""
        prefix, suffix = (_field(self._data, key) or "" for key in ("namePrefix", "nameSuffix"))
        return str(prefix), str(suffix)

    @cached_property
    def entries(self) -> list[Entry]:
        """All that it names, but for inline text."""
        return [
            Entry(path, text, self._locate(text))
            for path, text in self._written()
            if not _is_inline(text)
        ]

    def _written(self) -> Iterator[tuple[Path, str]]:
        for key, value in self._data.items() if isinstance(self._data, dict) else ():
            if key.casefold() in _LISTS_OF_PATHS and isinstance(value, list):
                yield from _texts(value, (key,))
            elif key.casefold() in _HOLDERS:
                for path, holder in _items(value, (key,)):
                    yield from _paths_in(holder, path)

    @property
    def inputs(self) -> set[str]:
        """The files and directories that it names. A URL names nothing on disk."""
        named = {*self.patch_files, *(entry.located for entry in self.entries)}
        return set(filter(os.path.exists, named))

    def remote(self, files_of: Callable[[str], Iterable[str]]) -> Path | None:
        """The first entry that makes kustomize fetch something, itself or as a plugin's settings.

        `files_of` gives the files that building a directory reads.
        """
        for path, text in self._written():
            entry = Entry(path, text, self._locate(text))
            if entry.is_remote and entry.field != "helmcharts":
                return path
            if entry.field in _PLUGINS:
                files = () if _is_inline(text) else files_of(entry.located)
                settings = [*_values(text), *(each for f in files for each in file_values(f))]
                if any(map(_names_url, settings)):
                    return path
        return None

    def error(self, path: Path, message: str, help: str | None = None) -> Error:
        return Manifest(self._data or {}, self._document).error(path, message, help)

    @property
    def secret_lines(self) -> Iterator[str]:
        """The literals of its `secretGenerator`, and the lines of the files that it reads."""
        for entry in self._entries("secretGenerator"):
            yield from map(str, _listed(entry, "literals"))
            for _, file in _paths_in(entry, ()):
                yield from file_text(self._locate(file)).splitlines()

    @cached_property
    def commented_out(self) -> set[str]:
        """The files that it would list as patches, if its comments were taken in again."""
        files, field = set(), ""
        for line in file_text(self.path).splitlines():
            if top := re.match(r"(?:# ?)?(\w+):(?:\s*(?:\[\])?\s*$|\s+#)", line):
                field = top[1]
            entry = re.match(
                r"""\s*#[\s#]*(?:-\s+|(?:-\s+)?path:\s*)["']?([^\s"']+)["']?\s*(#|$)""", line
            )
            if entry and field.startswith("patches"):
                files.add(self._locate(entry[1]))
        return files

    @cached_property
    def selector_labels(self) -> dict[str, str]:
        """The labels that it adds to both a workload's selector and its pods."""
        maps = [_field(self._data, "commonLabels")]
        maps += [
            _field(e, "pairs") for e in self._entries("labels") if _field(e, "includeSelectors")
        ]
        return {k: str(v) for each in maps if isinstance(each, dict) for k, v in each.items()}

    def supplies(self, manifest: Manifest, field: str, container: str | None) -> bool:
        """Whether a patch gives the workload, or its container, a field that it lacks."""
        for body in self._patches_for(manifest.kind, manifest.name):
            words = set(_words(body))
            # A JSON patch, which is a list, finds containers by number.
            if field in words and (
                container is None or container in words or isinstance(body, list)
            ):
                return True
        return False

    def _patches_for(self, kind: str, name: str | None) -> Iterator[Any]:
        return (body for target, body in self._bodies if _aims_at(target, body, kind, name))

    @cached_property
    def _bodies(self) -> list[tuple[Any, Any]]:
        """Each patch, with its target."""
        found = []
        for patch in self._patches:
            path = patch.get("path")
            bodies = file_values(self._locate(path)) if path else _values(str(patch.get("patch")))
            found += [(patch.get("target"), body) for body in bodies]
        return found

    def overwrites(self, data: Json, path: Path) -> bool:
        """Whether its `namespace`, a patch or one of its `replacements` sets this field."""
        kind, name = str(data.get("kind")), str(dig(data, ("metadata", "name")))
        own = ("metadata", "name" if kind == "Namespace" else "namespace")
        # It also reaches the Service of a webhook or an APIService, and a binding's subjects.
        refers = path[-1:] == ("namespace",) and (path[0] == "subjects" or "service" in path[-2:])
        if (path == own or refers) and _field(self._data, "namespace"):
            return True
        if any(_sets(body, data, path) for body in self._patches_for(kind, name)):
            return True
        return any(
            _matches(dig(target, ("select", "kind")), kind)
            and _matches(dig(target, ("select", "name")), name)
            and any(_leads_to(str(field), path) for field in _listed(target, "fieldPaths"))
            for target in self._replacement_targets
        )

    @cached_property
    def _replacement_targets(self) -> list[Any]:
        found = []
        for entry in self._entries("replacements"):
            file = _field(entry, "path")
            for value in file_values(self._locate(file)) if file else [entry]:
                found += value if isinstance(value, list) else [value]
        return [target for each in found for target in _listed(each, "targets")]

    def _transformer_patches(self) -> Iterator[Any]:
        """A transformer is a file or its text. Its paths start from the kustomization too."""
        for entry in map(str, self._entries("transformers")):
            for config in _values(entry) if "\n" in entry else file_values(self._locate(entry)):
                if str(dig(config, ("kind",))).startswith("Patch"):
                    paths = config.get("paths")
                    yield from paths if isinstance(paths, list) else [config]

    def _entries(self, *fields: str) -> list[Any]:
        return _listed(self._data, *fields)

    def _locate(self, path: Any) -> str:
        return os.path.normpath(os.path.join(self._directory, str(path).replace("\0", "")))


def _field(holder: Any, name: str) -> Any:
    name = name.casefold()
    for key in holder if isinstance(holder, dict) else ():
        if key.casefold() == name:
            return holder[key]
    return None


def _listed(holder: Any, *fields: str) -> list[Any]:
    lists = (_field(holder, field) for field in fields)
    return [entry for entries in lists if isinstance(entries, list) for entry in entries]


def _items(value: Any, path: Path) -> list[tuple[Path, Any]]:
    """Those of a list. Any other value stands for itself."""
    if not isinstance(value, list):
        return [(path, value)]
    return [((*path, index), item) for index, item in enumerate(value)]


def _texts(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    return ((at, item) for at, item in _items(value, path) if item and isinstance(item, str))


def _paths_in(holder: Any, path: Path) -> Iterator[tuple[Path, str]]:
    """A generator's file may be written `key=path`."""
    for key, value in holder.items() if isinstance(holder, dict) else ():
        for at, text in _texts(value, (*path, key)) if key.casefold() in _PATH_KEYS else ():
            yield at, text.split("=", 1)[-1] if key.casefold() == "files" else text


def _is_inline(text: str) -> bool:
    return "\n" in text or ": " in text or text.startswith(("{", "["))


def _names_url(settings: Any) -> bool:
    if isinstance(settings, list):
        return any(map(_names_url, settings))
    return isinstance(settings, dict) and (
        any(re.match(_URL, text) for _, text in _paths_in(settings, ()))
        or any(map(_names_url, settings.values()))
    )


def _spelt_out(entry: Any) -> dict[str, Any]:
    if isinstance(entry, dict):
        return {key.casefold(): value for key, value in entry.items()}
    return {"patch" if "\n" in str(entry) else "path": entry}


def _leads_to(field: str, path: Path) -> bool:
    """In a replacement's path, `[name=app]` and `*` pick items, and `[a.b/c]` is one key."""
    steps = re.findall(r"\[[^\]]*\]|[^.]+", field)
    return len(steps) <= len(path) and all(
        step.strip("[]") in (str(ours), "*") or (isinstance(ours, int) and "=" in step)
        for step, ours in zip(steps, path, strict=False)
    )


def _sets(patch: Any, data: Any, path: Path) -> bool:
    if isinstance(patch, list):
        written = (dig(step, ("path",)) for step in patch if dig(step, ("op",)) != "test")
        return any(f"{pointer(path)}/".startswith(f"{each}/") for each in written if each)
    # A patch's own name only says which object it is for.
    if path[:2] in (("metadata", "name"), ("kind",), ("apiVersion",)):
        return False
    for step in path:
        data = dig(data, (step,))
        if isinstance(patch, list) and isinstance(data, dict):
            name = data.get("name")
            patch = next((item for item in patch if name and dig(item, ("name",)) == name), None)
        elif not isinstance(patch, list):
            patch = dig(patch, (step,))
    return patch is not None and patch != data


def _aims_at(target: Any, body: Any, kind: str, name: str | None) -> bool:
    if not isinstance(target, dict):
        return (dig(body, ("kind",)), dig(body, ("metadata", "name"))) == (kind, name)
    return _matches(target.get("kind"), kind) and _matches(target.get("name"), name or "")


def _matches(pattern: Any, text: str) -> bool:
    """A target's fields are anchored regular expressions in Go's syntax."""
    if not pattern or re.fullmatch(r"[\w-]+", str(pattern)):
        return not pattern or pattern == text
    try:
        return regex(str(pattern)).fullmatch(text) is not None
    except Error:
        return False


def _words(value: Any) -> Iterator[str]:
    """The keys, names and JSON pointer steps in a patch."""
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from str(item).split("/") if key in ("name", "path") else _words(item)


def file_text(path: str) -> str:
    try:
        small = os.path.isfile(path) and os.path.getsize(path) <= limits.DOCUMENT_SIZE
        return read_text(path) if small else ""
    except Error:
        return ""


def file_values(path: str) -> list[Any]:
    return _values(file_text(path))


def _values(text: str) -> list[Any]:
    return [document.value for document in documents("", text) if document.value]
