"""The files that a kustomization lists and kustomize would not find."""

import os
import re
from collections.abc import Iterator, Sequence

from policyengine.base.errors import Error, did_you_mean, nearest
from policyengine.base.files import is_within
from policyengine.evaluator.settings.config import Config
from policyengine.manifests.inputs.kustomization import Entry, Kustomization, file_text
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES, Overlays, kustomization_in
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import Patterns, ancestors, is_ignored, is_repository
from policyengine.manifests.unknowns import PLACEHOLDER

_SCRIPTS = ("Makefile", "justfile", "Justfile", ".mk", ".sh")
_GENERATED = "remove the entry; or if a script makes the file, list that in .gitignore"


def missing_files(pieces: Sequence[Piece], deleted: Sequence[str], config: Config) -> list[Error]:
    errors = [*_among(pieces), *(_still_listed(deleted, config) if deleted else ())]
    return list({(os.path.abspath(e.file or ""), e.line, e.column): e for e in errors}.values())


def _among(pieces: Sequence[Piece]) -> Iterator[Error]:
    """Those of the kustomizations among the pieces, unless one was rendered without complaint."""
    for piece in pieces:
        if piece.file.endswith(KUSTOMIZATION_NAMES) and piece.reported and not piece.skip:
            path = os.path.abspath(piece.file)
            found = piece.overlays and piece.overlays.at(os.path.dirname(path))
            if found and found.path == path:
                if isinstance(piece.source, bytes):  # An editor's, not yet saved.
                    found = Kustomization(path, piece.text())
                yield from _errors(found, found.entries, piece.file)


def _still_listed(deleted: Sequence[str], config: Config) -> Iterator[Error]:
    """The entries, in any kustomization, that are missing because these files are gone."""
    gone = {folder for file in deleted for folder in ancestors(file)}
    excluded = Patterns(config.exclude, config.root)
    for each in Overlays(os.curdir).everywhere:
        entries = [entry for entry in each.entries if entry.located in gone]
        if entries and not excluded.verdict(each.path):
            yield from _errors(each, entries, os.path.relpath(each.path))


def _errors(kustomization: Kustomization, entries: Sequence[Entry], file: str) -> Iterator[Error]:
    for entry in entries:
        path = entry.located
        if os.path.isfile(path) or kustomization_in(path):
            continue
        # A chart's values may come with the chart, when it is pulled.
        if entry.is_remote or entry.field == "helmcharts" or re.search(PLACEHOLDER, entry.text):
            continue
        if not os.path.exists(path):
            problem, help = "does not exist", _near_miss(path) or _GENERATED
        elif os.path.isdir(path) and entry.is_resource:
            problem, help = "is a directory with no `kustomization.yaml`", "list its files"
        else:
            continue
        if not _may_come_later(path, ancestors(os.path.dirname(kustomization.path))):
            message = f"kustomize would fail: `{entry.text}` {problem}"
            error = kustomization.error(entry.path, message, help)
            error.file = file
            yield error


def _near_miss(path: str) -> str | None:
    directory, name = os.path.split(path)
    stem = os.path.splitext(name)[0].lower()
    # With their common extension, any two short names look alike.
    others = {os.path.splitext(each)[0].lower(): each for each in _names_in(directory)}
    others.pop("kustomization", None)
    return did_you_mean(name, [others[match]]) if (match := nearest(stem, others)) else None


def _may_come_later(path: str, chain: list[str]) -> bool:
    """Whether it is in another repository, or is made before kustomize runs."""
    top = chain[-1]
    if not is_repository(top):
        chain = [each for each in chain if is_within(each, os.curdir)] or chain[:1]
    elif not is_within(path, top):
        return True
    modules = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", file_text(os.path.join(top, ".gitmodules")))
    submodules = (os.path.join(top, each) for each in modules)
    if any(is_within(path, each) and not _names_in(each) for each in submodules):
        return True
    if is_ignored(path) or is_ignored(os.path.join(path, KUSTOMIZATION_NAMES[0])):
        return True
    written = rf"""(?m)>[ \t]*(?:[^\s>]*/|["'])?{re.escape(os.path.basename(path))}(?![\w.-])"""
    scripts = (os.path.join(d, n) for d in chain for n in _names_in(d) if n.endswith(_SCRIPTS))
    return any(re.search(written, file_text(script)) for script in scripts)


def _names_in(directory: str) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except OSError:
        return []
