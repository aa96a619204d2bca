"""Pieces and paths, read into manifests."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.json_paths import dotted
from policyengine.manifests.header import metadata_faults, version_faults
from policyengine.manifests.inputs.kustomize import KUSTOMIZATION_NAMES, patch_reason
from policyengine.manifests.inputs.non_manifests import (
    BROKEN,
    FOREIGN,
    TEMPLATE,
    breaks_on_template,
    is_chart_template,
    mentions_object,
    why_skip,
    why_skip_file,
    why_skip_unreadable,
)
from policyengine.manifests.inputs.paths import Inputs
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest, objects
from policyengine.manifests.unknowns import Unknown, may_hold_placeholder, strict_placeholders
from policyengine.manifests.yaml.document import Document
from policyengine.manifests.yaml.limits import Unreadable

# A kind, or nothing where an alias, an anchor, a tag or a comment leaves it open.
_KIND = re.compile(r"""ind["']?\s*:\s*(?:["']?(\w+)|[*&!>|#])""")
KUBELET_HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}


class Skipped(NamedTuple):
    """A file, or part of one, that was not judged."""

    file: str
    reason: str


def read_piece(piece: Piece) -> Iterator[Manifest | Skipped | Error]:
    """Everything in the piece."""
    if piece.manifest is not None:
        yield piece.manifest if piece.manifest.kind else _kindless(piece.manifest)
        return
    try:
        text = "" if piece.skip else piece.text()
    except Error as error:
        yield error
        return
    if reason := piece.skip or _why_no_objects(piece, text):
        yield Skipped(piece.file, reason)
        return
    reasons, sifted, other_file = set(), False, None
    for index, document in enumerate(piece.documents(text)):
        if not index and (paste := _paste(piece, document, text, "a manifest")):
            reason = paste.message.removeprefix("this is ")
            yield Skipped(piece.file, reason) if piece.lenient else paste
            return
        if document.failure and not sifted and piece.lenient and not piece.items_of:
            sifted, other_file = True, _why_other_file(piece, document, text)
        for item in [other_file] if other_file else _read_document(piece, document):
            if not isinstance(item, str):
                yield item
            elif item not in reasons:
                reasons.add(item)
                yield Skipped(piece.file, item)


def _paste(piece: Piece, first: Document, text: str, wanted: str) -> Error | None:
    """Names a command's output, which YAML either refuses or takes for something without a kind."""
    value = first.value
    if piece.offset or (isinstance(value, dict) and ("kind" in value or "apiVersion" in value)):
        return None
    # Among a repository's files, well-formed YAML is some other tool's.
    if (piece.lenient or value is None) and not first.failure:
        return None
    if piece.lenient and (mentions_object(text) or breaks_on_template(first)):
        return None
    from policyengine.manifests.pastes import misplaced

    return misplaced(piece.file, text, wanted)


def from_configz(manifest: Manifest) -> Manifest:
    """What a kubelet's `/configz` returns, as the KubeletConfiguration inside. Others stay."""
    settings = None if manifest.kind else manifest.data.get("kubeletconfig")
    if not isinstance(settings, dict):
        return manifest
    return Manifest(settings | KUBELET_HEADER, manifest.document, (*manifest.root, "kubeletconfig"))


def _why_no_objects(piece: Piece, text: str) -> str | None:
    if not piece.lenient:
        return None
    if piece.overlays and piece.overlays.is_assertion(piece.file):
        return "a test's pattern for objects"
    return TEMPLATE if is_chart_template(piece.file, text) else None


def _why_other_file(piece: Piece, broken: Document, text: str) -> str | None:
    reason = why_skip_file(text)
    if reason != BROKEN:
        return reason
    if breaks_on_template(broken):
        return TEMPLATE
    # kustomize will read it, so it is a manifest however little of one is left.
    listed = piece.patch_of or (piece.overlays and piece.overlays.lists(piece.file))
    return None if listed or piece.file.endswith(KUSTOMIZATION_NAMES) else BROKEN


def _read_document(piece: Piece, document: Document) -> Iterator[Manifest | Error | str]:
    """A string is a reason for skipping."""
    patch = piece.patch_of and patch_reason(piece.patch_of)
    for found in objects(document, piece.items_of):
        if isinstance(found, Unreadable):
            # An item need not name its kind, but the List that holds it has.
            skippable = piece.lenient and not piece.items_of
            reason = why_skip_unreadable(document, found) if skippable else None
            yield (None if document.failure else patch) or reason or _refusal(document, found)
        elif patch:
            found.partial = patch
            yield found if found.kind else patch
        elif not found.kind and (settings := from_configz(found)) is not found:
            yield settings
        elif piece.lenient and (reason := _why_skip(piece, found, document.text)):
            yield reason
        elif not found.kind:
            yield _kindless(found)
        else:
            _mark_unfinished(found, piece, document.text)
            yield found


def _why_skip(piece: Piece, manifest: Manifest, text: str) -> str | None:
    reason = why_skip(manifest, text)
    # A kustomization's resource has lost its header. A whole one may be a transformer's settings.
    headless = reason == FOREIGN and not (manifest.kind and manifest.api_version)
    return None if headless and piece.overlays and piece.overlays.lists(piece.file) else reason


def _mark_unfinished(manifest: Manifest, piece: Piece, text: str) -> None:
    unknowns: list[Unknown] = []
    if piece.overlays:
        found = piece.overlays.unfinished(manifest, piece.lenient)
        if isinstance(found, str):
            manifest.partial = found
            return
        unknowns += found
        if piece.overlays.lists(piece.file):
            manifest.overlays = piece.overlays
    if piece.lenient and may_hold_placeholder(text):
        manifest.templated = True
        unknowns += strict_placeholders(manifest.kind, manifest.data)
    if unknowns:
        manifest.partial, manifest.unknowns = unknowns[0].reason, tuple(unknowns)


def _refusal(document: Document, failure: Unreadable) -> Error:
    error = document.error(failure)
    if document.failure and breaks_on_template(document):
        error.help = "this looks like a template: check its rendered output"
    return error


def _kindless(manifest: Manifest) -> Error:
    problem = "must be text" if manifest.data.get("kind") else "is not set"
    help = None if manifest.api_version else "`--skip-non-manifests` passes over such documents"
    return Error(f"`kind` {problem}", manifest.file, manifest.line, help=help)


def kinds_in(piece: Piece) -> frozenset[str]:
    """The kinds that a search of its text finds. `""` stands for one that could be any."""
    if piece.manifest is not None:
        return frozenset([piece.manifest.kind])
    try:
        return _kinds_in("" if piece.skip or piece.patch_of else piece.text(), piece)
    except Error:
        return frozenset()


def _kinds_in(text: str, piece: Piece) -> frozenset[str]:
    return _with_items(frozenset([*_KIND.findall(text), *(piece.items_of or ())]))


@lru_cache(maxsize=256)
def _with_items(written: frozenset[str]) -> frozenset[str]:
    return written | {kind.removesuffix("List") for kind in written if kind != "List"}


def may_hold(found: frozenset[str], kinds: Collection[str] | None) -> bool:
    """`found` comes from `kinds_in`. None stands for every kind."""
    return bool(found) if kinds is None else "" in found or not found.isdisjoint(kinds)


def find_kinds(piece: Piece, kinds: Collection[str] | None) -> list[Manifest]:
    """The whole objects of these kinds, or of all. Errors are left for `read_piece` to report."""
    return find_where(piece, lambda part: may_hold(_kinds_in(part, piece), kinds), kinds)


def find_where(
    piece: Piece, keep: Callable[[str], bool], kinds: Collection[str] | None = None
) -> list[Manifest]:
    """Like `find_kinds`. A document may be passed over if `keep` is false of its text."""
    if piece.manifest is not None:
        return whole_objects([piece.manifest], kinds)
    try:
        text = "" if piece.skip or piece.patch_of else piece.text()
    except Error:
        return []
    if _why_no_objects(piece, text):
        return []
    documents = piece.documents(text, keep)
    return whole_objects((i for each in documents for i in _read_document(piece, each)), kinds)


def whole_objects(items: Iterable[object], kinds: Collection[str] | None) -> list[Manifest]:
    found = (i for i in items if isinstance(i, Manifest) and (kinds is None or i.kind in kinds))
    return list(filter(None, map(_whole, found)))


def _whole(manifest: Manifest) -> Manifest | None:
    """The object as the others in its scope see it, if they can."""
    if not manifest.unknowns:
        return None if manifest.partial else manifest
    from policyengine.manifests.stand_ins import as_neighbour

    return as_neighbour(manifest)


def read(path: str | os.PathLike[str]) -> Iterator[Manifest]:
    """The objects in a file, a directory or `-`. Raises Error where kubectl could not read on."""
    empty = True
    with Inputs([path]) as inputs:
        for error in inputs.errors:
            raise error
        for piece in inputs.pieces:
            for item in read_piece(piece):
                if isinstance(item, Error):
                    raise item
                if isinstance(item, Manifest) and not any(each.text for each in item.unknowns):
                    _require_decodable(item, listed=bool(item.root or piece.items_of))
                    empty = False
                    yield item
    if empty:
        raise Error("holds no Kubernetes objects", os.fspath(path))


def _require_decodable(manifest: Manifest, listed: bool) -> None:
    """The other faults stop kubectl only when it sends the object."""
    if key := manifest.miscased_kind:
        raise manifest.error((key,), "`kind` is not set", f"rename `{key}` to `kind`")
    version = manifest.data.get("apiVersion")
    unusable = version is not None and (not isinstance(version, str) or version.count("/") > 1)
    faults = version_faults(manifest.data) if unusable else []
    for fault in faults or ([] if listed else metadata_faults(manifest.data)):
        raise manifest.error(*fault)


def read_documents(path: str | os.PathLike[str]) -> list[Manifest]:
    """Every mapping in a file, a directory or `-`, with or without a kind. Lists are opened.

    No rule judges these, so text that would be lost is an error.
    """
    with Inputs([path]) as inputs:
        for error in inputs.errors:
            raise error
        return [manifest for piece in inputs.pieces for manifest in piece_documents(piece)]


def piece_documents(piece: Piece) -> list[Manifest]:
    """Like `read_documents`, for one piece."""
    manifests: list[Manifest] = []
    text = "" if piece.skip else piece.text()
    for document in piece.documents(text):
        unread = document.failure or not isinstance(document.value, dict)
        if unread and not manifests and (paste := _paste(piece, document, text, "YAML or JSON")):
            raise paste
        for found in objects(document, piece.items_of):
            if isinstance(found, Unreadable):
                raise document.error(found)
            _require_nothing_lost(found)
            manifests.append(found)
    return manifests


def _require_nothing_lost(manifest: Manifest) -> None:
    for path, line, winner_line, differs in manifest.duplicates:
        if differs:
            message = f"`{dotted(path)}` is written again on line {winner_line}"
            raise Error(message, manifest.file, line, help="keep only one")
    if tail := manifest.dropped_tail:
        message = "everything from here to the next `---` would be ignored"
        raise Error(message, manifest.file, tail.line, help=tail.problem.help)
