"""Finds rule files and compiles them, or takes them from the cache."""

from __future__ import annotations

import marshal
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from policyengine.base import bundled, packages
from policyengine.base.cache import cached
from policyengine.base.errors import Error, Errors, flatten
from policyengine.base.files import encoding, is_within, read_bytes, unreadable
from policyengine.base.json_paths import Json
from policyengine.facts.properties import API_SERVER, OPT_IN
from policyengine.facts.scope import BUILT_IN
from policyengine.language.runtime.program import Eviction, Pack
from policyengine.language.source import Imported, Imports
from policyengine.manifests.inputs.walk import boundary

if TYPE_CHECKING:
    from policyengine.facts.vocabulary import KubernetesVocabulary

SUFFIX = ".policy"
MAX_IMPORTS = 100
_IMPORT = r"""\bimport\s*["']([^"'\n\0]*\.policy)["']"""
_BUILTIN = os.path.join(bundled.RULES, "")


def builtin_files() -> list[str]:
    """A built-in pack is one file, or a folder of them."""
    names = sorted(set(os.listdir(bundled.RULES)) - {"shared", "tests"})
    files = []
    for path in (os.path.join(bundled.RULES, name) for name in names):
        inside = sorted(os.listdir(path)) if os.path.isdir(path) else None
        files += [path] if inside is None else [os.path.join(path, name) for name in inside]
    return [file for file in files if file.endswith(SUFFIX)]


def is_builtin(pack: Pack) -> bool:
    return pack.file.startswith(_BUILTIN)


def pack_name(file: str) -> str:
    """That of the file, or for part of a built-in pack or of its tests, that of its folder."""
    if file.startswith(_BUILTIN):
        file = file.removeprefix(_BUILTIN).removeprefix("tests" + os.sep).partition(os.sep)[0]
    return os.path.splitext(os.path.basename(file))[0]


def rule_files(paths: Iterable[str]) -> list[str]:
    files = []
    for written in paths:
        path = packages.locate(written) if written.startswith(packages.PREFIX) else written
        found = [] if os.path.isdir(path) else [path]
        if found and path.lower().endswith((".yaml", ".yml", ".json")):
            raise Error("is not a rule file", path, help=f"rules are written in `{SUFFIX}` files")
        found = found or list(_files_below(path))
        if not found:
            raise Error(f"holds no `{SUFFIX}` files", path)
        files += found
    return list({os.path.realpath(file): file for file in files}.values())


def _files_below(top: str) -> Iterator[str]:
    """Links are followed, as rules are often shared that way, but not out of the repository."""
    limit, seen = boundary(top), set()

    def fail(error: OSError) -> None:
        raise unreadable(error.filename, error)

    for folder, folders, names in os.walk(top, onerror=fail, followlinks=True):
        seen.add(os.path.realpath(folder))
        below = (os.path.join(folder, name) for name in sorted(folders) if name[0] != ".")
        new = [path for path in below if os.path.realpath(path) not in seen]
        files = [os.path.join(folder, name) for name in sorted(names) if name.endswith(SUFFIX)]
        for path in filter(os.path.islink, (*new, *files)):
            if not is_within(os.path.realpath(path), limit):
                raise Error("is a link that leaves the repository", path, help="name it to use it")
        folders[:] = map(os.path.basename, new)
        yield from files


def read_rules(file: str) -> str:
    """A rule that was misread would never match, so text that is not UTF-8 is an error."""
    content = read_bytes(file)
    mark, name = encoding(content)
    try:
        # A comment ends only at LF, so after a lone CR it would take in the rest of the file.
        return re.sub(r"\r(?!\n)", "\n", content[len(mark) :].decode(name))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error("is not valid UTF-8", file, line, help="save it as UTF-8") from None


def evictions(packs: Iterable[Pack]) -> dict[str, Eviction]:
    """By name, where the last wins; by `pack/name`, where the first does; and as built in."""
    orders: dict[str, Eviction] = {}
    for pack in packs:
        for order in pack.evictions:
            orders[order.name] = order
            orders.setdefault(f"{pack.name}/{order.name}", order)
            if is_builtin(pack):
                orders[BUILT_IN + order.name] = order
    return orders


class Compiler:
    def __init__(
        self, crds: Sequence[Json], custom_workloads: Collection[str], texts: Mapping[str, str]
    ) -> None:
        self.texts = dict(texts)
        """By file, each read once."""
        self._custom = list(crds), sorted(custom_workloads)
        # Version 2 has no back-references, so equal values give equal bytes.
        self._key = marshal.dumps(self._custom, 2) if any(self._custom) else b""
        self._packs: dict[str, Pack] = {}
        self._vocabularies: dict[bytes, KubernetesVocabulary] = {}

    def load(self, files: Iterable[str]) -> list[Pack]:
        """Raises Errors, with those of all the files."""
        packs, errors = [], []
        for file in files:
            try:
                if file not in self._packs:
                    self._packs[file] = self.pack(self._text(file), file)
                packs.append(self._packs[file])
            except Error as error:
                errors += flatten(error)
        if errors:
            # A fault in an imported file is found once for each file that imports it.
            places = {
                (os.path.realpath(e.file or ""), e.line, e.column, e.message): e for e in errors
            }
            raise Errors(list(places.values()))
        # Other rules ask whether the API server has refused the object, so its packs come first.
        return sorted(packs, key=lambda p: not any(API_SERVER in r.properties for r in p.rules))

    def on_request(self, default_rules: bool) -> dict[str, str]:
        """By file, the text of the built-in packs that a run needs only if it names them."""
        return {
            file: text
            for file, text in ((file, self._text(file)) for file in builtin_files())
            if "\neviction " not in text and (not default_rules or f"\npack is {OPT_IN}" in text)
        }

    def pack(self, text: str, file: str) -> Pack:
        imports = self.imports(text, file) if "import" in text else {}
        imported = [
            (path, found.message if isinstance(found, Error) else found[1:])
            for (_, path), found in imports.items()
        ]
        # No CRD changes what a built-in rule means, not even one for another `Service`.
        custom = b"" if file.startswith(_BUILTIN) else self._key
        key = marshal.dumps((custom, text, imported), 2)
        packed = cached("rules", key, lambda: self._compile(text, file, imports, custom))
        return Pack(pack_name(file), file, packed)

    def _text(self, file: str) -> str:
        if file not in self.texts:
            self.texts[file] = read_rules(file)
        return self.texts[file]

    def imports(self, text: str, file: str) -> Imports:
        """All that it may import, at any depth. The parser is not loaded, so comments count too."""
        imports: dict[tuple[str, str], Imported | Error] = {}
        files = {os.path.realpath(file): Imported(file, "", text)}
        pending = list(files.values())
        for importer in pending:
            for path in re.findall(_IMPORT, importer.text):
                try:
                    found = packages.locate(path, os.path.dirname(importer.file))
                    if (real := os.path.realpath(found)) not in files:
                        if not real.endswith(SUFFIX):
                            raise Error("is a link to something other than a rule file", found)
                        if len(files) > MAX_IMPORTS:
                            raise Error(f"it passes the limit of {MAX_IMPORTS} imported files")
                        files[real] = Imported(found, pack_name(found), self._text(found))
                        pending.append(files[real])
                    imports[importer.file, path] = files[real]
                except Error as error:
                    reason = f"`{path}` {error.message}" if error.file else error.message
                    imports[importer.file, path] = Error(reason, help=error.help)
        return imports

    def _compile(self, text: str, file: str, imports: Imports, custom: bytes) -> dict[str, Any]:
        from policyengine.facts.vocabulary import KubernetesVocabulary
        from policyengine.language.compile.declarations import compile_file

        if custom not in self._vocabularies:
            self._vocabularies[custom] = KubernetesVocabulary(
                *(self._custom if custom else ([], []))
            )
        return compile_file(text, file, self._vocabularies[custom], imports)
