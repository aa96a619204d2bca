"""A scope: the context, nodes and usage that objects applied together are judged against."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, Path
from policyengine.base.memo import Memo
from policyengine.language.runtime.program import Eviction
from policyengine.manifests.manifest import Manifest
from policyengine.model.context import Context
from policyengine.model.pod import Pod
from policyengine.model.versions import Version

if TYPE_CHECKING:
    from policyengine.manifests.outlines import Identity, Outline
    from policyengine.model.eviction.usage import Measurements
    from policyengine.model.fleet import Fleet

NODES = "nodes"
"""For `@needs`, which also takes any of the context kinds."""
CLUSTER = "cluster"
"""For `@needs`: the rule runs last, when `subject.cluster` holds every workload."""
BUILT_IN = "built-in/"
"""Before the name of an eviction order: the built-in one, which no user's can replace."""


class ServerRemark(NamedTuple):
    refuses: bool
    message: str
    path: Path | None
    of_pod: bool
    """It is about the pod that the object's controller would create."""


class Server(Protocol):
    """An API server that tries an object, and the pod at its `template`, in a dry run."""

    def stored(self, workload: Json, template: Path, predicted: Pod, version: Version) -> Pod:
        """The pod that it would store, or the predicted one if it would store none."""

    def remarks(self, item: Json, template: Path | None, scope: "Scope") -> list[ServerRemark]:
        """Its refusals and warnings."""


class Scope(Memo):
    def __init__(
        self,
        context: Context,
        fleet: "Fleet | None",
        templates: Mapping[str, Any],
        evictions: Mapping[str, Eviction],
        usage: "Measurements | None",
    ) -> None:
        super().__init__()
        self.context = context
        self.fleet = fleet
        """None if no node was described."""
        self.templates = templates
        """The configured `podTemplates`."""
        self.evictions = evictions
        """By name, by `pack/name`, and by `BUILT_IN + name`."""
        self.usage = usage
        """What running pods use, if that was given."""
        self.server: Server | None = None
        """The cluster that pods are tried on, in a server dry run."""
        self.errors: list[Error] = []
        """Why context among its own inputs was left out. Nothing in it is admitted then."""
        self.charts: Sequence[tuple[str, Sequence[str]]] = ()
        """The charts that the run can render, each with its values files."""
        self.surroundings = self
        """The scope that its context and nodes are from. Derive here what depends on them alone."""
        self.base = self
        """The scope of what was given with flags, which has no objects of its own."""
        self.find: Callable[[str], list[Manifest]] = lambda _: []
        """What `objects` reads."""
        self.outline_workloads: Callable[[], list[Outline]] = list
        """Like `objects("Workload")`, for an index that reads only those that are looked up."""
        self.definitions: Callable[[Identity], list[Manifest]] = lambda _: []
        """By `identity`, the definitions among its own inputs; empty if there is only one."""
        self.is_cluster = False
        """Whether it is a configured cluster, so that all of it is known to be applied."""
        self.existing: Callable[[Manifest], Manifest | None] = lambda _: None
        """The object that applying a manifest would update, if that is known."""

    def copy(self) -> "Scope":
        """Without its errors, or anything that was derived from it."""
        scope = Scope(self.context, self.fleet, self.templates, self.evictions, self.usage)
        scope.server, scope.find, scope.existing = self.server, self.find, self.existing
        scope.charts = self.charts
        scope.outline_workloads = self.outline_workloads
        scope.definitions, scope.is_cluster = self.definitions, self.is_cluster
        scope.base = self.base
        return scope

    def release(self) -> None:
        """Frees it now. What is derived refers back to it, so otherwise the collector would."""
        vars(self).clear()

    def objects(self, kind: str) -> list[Manifest]:
        """Its whole objects of a kind, `Workload` or `Any`, and those given as context.

        They are read on first use. The subject is among them: tell it by its `place`.
        """
        return self.derived(_find, kind)

    def lacks(self, need: str) -> str | None:
        """Why a fact with this need has no answer here, if it has none."""
        if need == CLUSTER:
            return None
        if need == NODES:
            return "no nodes were given" if self.fleet is None else None
        return None if self.context.knows(need) else f"no {need} was given"


def _find(scope: Scope, kind: str) -> list[Manifest]:
    return scope.find(kind)


def how_to_supply(need: str) -> tuple[str, str]:
    """What to do when a scope lacks it, and what goes unchecked meanwhile."""
    if need == NODES:
        return "no nodes were given: add --nodes", "scheduling and NUMA placement"
    return "add --context, or --complete-context if there are none", f"{need}s"
