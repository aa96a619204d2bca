"""How an object measures up to the API server's schema."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.errors import Problem
from policyengine.base.json_paths import Path, dig, items_at
from policyengine.facts.apiserver.releases import without_release_gaps
from policyengine.facts.origins import Origin
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact, fact_of, settable
from policyengine.model.versions import NEWEST
from policyengine.schema import registry, validate
from policyengine.schema.cautions import Caution, Concern
from policyengine.schema.validate import Flaw

MOST_LISTED = 100


class Fault:
    """A field that kubectl or the API server refuses, whatever the rest of the object holds."""

    flaw: Annotated[Flaw, "What sort of fault it is."]
    message: Annotated[str, "What is wrong, as a sentence."]
    advice: Annotated[str, "What to do about it."]

    def __init__(self, flaw: Flaw, problem: Problem) -> None:
        self.flaw = flaw
        self.path, self.message, self.advice = problem.path, problem.message, problem.help or ""

    def origin(self, field: str | None) -> Origin | None:
        on_key = self.flaw in (Flaw.UnknownField, Flaw.StrayField, Flaw.StrayResources, Flaw.BadKey)
        return Origin(self.path, on_key=on_key)


class ServerWarning:
    """A field that the API server takes, though it should be changed."""

    concern: Annotated[Concern, "What sort of thing it is."]
    message: Annotated[str, "What is wrong, as a sentence."]
    advice: Annotated[str, "What to do about it."]

    def __init__(self, caution: Caution, found: validate.Violation) -> None:
        self.concern, self.message, self.advice, _ = caution
        self._origin = Origin(found.path, on_key=found.value == found.path[-1])

    def origin(self, field: str | None) -> Origin | None:
        return self._origin


class Key:
    """A key at the top of the object."""

    def __init__(self, key: str) -> None:
        self._key = key

    @settable
    @fact
    def name(self) -> str:
        """How it is spelt."""
        return self._key

    def origin(self, field: str | None) -> Origin | None:
        return Origin((self._key,), on_key=True)


@fact_of(Subject)
def is_validated(subject: Subject) -> bool:
    """Whether it is one of the built-in kinds that are checked against the server's schema."""
    return registry.is_validated(subject.manifest.api_version, subject.kind)


def _survey(subject: Subject) -> list[validate.Violation]:
    """One walk of the object gives both its faults and its warnings."""
    found: list[validate.Violation] | None = vars(subject).get("_survey")
    if found is None:
        found = vars(subject)["_survey"] = (
            _of_object(subject) if is_validated(subject) else _of_template(subject)
        )
    return found


def _of_object(subject: Subject) -> list[validate.Violation]:
    data, minor = subject.object, subject.context.version.minor
    if "status" in data and dig(data, ("metadata", "uid")):
        # A cluster wrote it, and that may be newer than any schema here.
        data = {key: value for key, value in data.items() if key != "status"}
    schema = registry.schema_for(subject.manifest.api_version or "", subject.kind, minor)
    return validate.survey(data, schema)


def _of_template(subject: Subject) -> list[validate.Violation]:
    """A custom kind's pod template, but for what its controller may add, or read for itself."""
    if subject.template is None:
        return []
    # With no version stated, a field that any known release has may be meant for it.
    version = subject.context.version
    schema = registry.schema_for(
        "v1", "PodTemplate", version.minor if version.is_stated else NEWEST
    )
    template = dig(subject.object, subject.template)
    return [
        each._replace(path=(*subject.template, *each.path))
        for each in validate.survey(template, schema["properties"]["template"])
        if each.path and not _is_for_controller(each)
    ]


def _is_for_controller(violation: validate.Violation) -> bool:
    path = violation.path
    if violation.keyword == "additionalProperties":
        return len(path) <= 2
    is_absent = violation.keyword == "required" or violation.value in (None, "", [])
    if len(path) == 4 and path[1] in ("containers", "initContainers"):
        return is_absent and path[3] in ("name", "image")
    # Knative probes the container's own port unless another is named.
    return is_absent and (len(path) <= 2 or path[-1] == "port")


@fact_of(Subject)
def server_warnings(subject: Subject) -> list[ServerWarning]:
    """The fields that the API server takes with a warning, or only from client-side apply."""
    found = [each for each in _survey(subject) if each.keyword in validate.WARNINGS]
    if not found:
        return []
    from policyengine.schema.messages import caution

    minor = subject.context.version.minor
    cautions = [(caution(each), each) for each in found[:MOST_LISTED]]
    return [ServerWarning(said, each) for said, each in cautions if said.since <= minor]


@fact_of(Subject)
def faults(subject: Subject) -> list[Fault]:
    """The fields that kubectl or the API server refuses on sight."""
    manifest = subject.manifest
    own = manifest.faults
    described = manifest.api_version or "", subject.kind
    refused = [each for each in _survey(subject) if each.keyword not in validate.WARNINGS]
    violations = without_release_gaps(refused, subject)
    if len(violations) < len(refused):
        # A field that the release drops is read first.
        kept = set(map(id, violations))
        violations = [each for each in refused if id(each) in kept or _is_unreadable(each)]
    if not (own or violations):
        return []
    from policyengine.schema.messages import explain

    known = {path for path, _, _ in own}
    violations = [v for v in violations if v.path not in known and _reaches_server(v.path, subject)]
    found = [
        Fault(Flaw.WrongType if each.path[0] == "metadata" else Flaw.NoVersion, each)
        for each in own[:MOST_LISTED]
    ]
    found += [Fault(*each) for each in explain(violations[: MOST_LISTED - len(found)], *described)]
    if (more := len(own) + len(violations) - MOST_LISTED) > 0:
        message = f"it has {more:,} more faults, past the limit of {MOST_LISTED} that are listed"
        found.append(Fault(Flaw.BadValue, Problem((), message, "mend those, and check again")))
    return found


def _is_unreadable(violation: validate.Violation) -> bool:
    return violation.keyword == "format" and violation.schema["format"] in ("quantity", "time")


def is_encrypted(subject: Subject) -> bool:
    """Whether SOPS has encrypted values in it, which are decrypted on the way to the server."""
    return dig(subject.object, ("sops", "mac")) is not None


def _has_image_trigger(subject: Subject, container: Path) -> bool:
    """As a DeploymentConfig states it."""
    name = dig(subject.object, (*container, "name"))
    for trigger in items_at(subject.object, "spec", "triggers"):
        names = dig(trigger, ("imageChangeParams", "containerNames"))
        if isinstance(names, list) and name in names:
            return True
    return False


def _reaches_server(path: Path, subject: Subject) -> bool:
    if subject.written.partial and str(path[-1]).startswith("$"):
        return False  # A directive to kustomize, such as `$patch: replace`.
    if is_encrypted(subject):
        value = dig(subject.object, path)
        if path == ("sops",) or (isinstance(value, str) and value.startswith("ENC[")):
            return False
    if path[-1] == "image" and dig(subject.object, path) == " ":
        # OpenShift's placeholder for an image that a trigger will fill in.
        marked = dig(subject.object, ("metadata", "annotations", "image.openshift.io/triggers"))
        return not (marked or _has_image_trigger(subject, path[:-1]))
    # A Rollout with `workloadRef` makes no use of its template, which exports show empty.
    return subject.template is not None or path[:2] != ("spec", "template")


@fact_of(Subject)
def miscased_kind(subject: Subject) -> Key | None:
    """The key that stands for `kind`, if it has other capitals."""
    key = subject.manifest.miscased_kind
    return None if key is None else Key(key)


@fact_of(Subject)
def is_named(subject: Subject) -> bool:
    """Whether it has a `name` or a `generateName`, or needs neither."""
    metadata = subject.object.get("metadata")
    if subject.kind.endswith("Review"):
        return True  # It is a question, which the server does not store.
    if not isinstance(metadata, dict):
        return metadata is not None
    return bool(metadata.get("name") or metadata.get("generateName"))
