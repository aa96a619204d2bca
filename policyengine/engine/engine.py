"""The library's entry point, which the command line uses too."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from policyengine.base.json_paths import Json
from policyengine.commands import check
from policyengine.evaluator.batches import Progress
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.results import Report, Result
from policyengine.evaluator.selection import as_names
from policyengine.evaluator.settings.config import Config
from policyengine.facts.scope import Server
from policyengine.manifests.from_python import PathLike, Paths, as_manifest, as_paths, as_sources
from policyengine.manifests.manifest import Manifest

# Each command is imported when it is first called, so that a run loads only its own.
if TYPE_CHECKING:
    from policyengine.commands.admit import Admission
    from policyengine.commands.evict import Evictions
    from policyengine.commands.explain import Explanation
    from policyengine.commands.place import Placements
    from policyengine.commands.resize import Resizes
    from policyengine.commands.rules import RuleInfo
    from policyengine.commands.startup import Startup


class Engine:
    """Compiled rules and their context. Safe to share between threads.

    `nodes`, `context` and the commands' inputs take paths, dicts, manifests and
    `kubernetes.client` models, singly or in a list. Arguments add to `config`, the path of a
    configuration file, except that `usage`, `select` and `kube_version` replace its values.
    """

    _server: Server | None = None

    def __init__(
        self,
        rules: Paths = (),
        nodes: Any = (),
        context: Any = (),
        *,
        usage: Paths = (),
        select: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        kube_version: str | None = None,
        complete_context: bool = False,
        parameters: Mapping[str, Json] | None = None,
        config: PathLike | Config | None = None,
        cluster_name: str | None = None,
    ) -> None:
        if config is None:
            config = Config()
        elif not isinstance(config, Config):
            from policyengine.evaluator.settings.config_file import read_config

            config = read_config(os.fspath(config))
        settings = config.settings._replace(complete=complete_context or config.settings.complete)
        if kube_version is not None:
            version = settings.version.stating(str(kube_version))
            settings = settings._replace(version=version)
        config = config._replace(
            usage=tuple(as_paths(usage)) or config.usage,
            rules=(*config.rules, *as_paths(rules)),
            nodes=(*config.nodes, *as_sources(nodes)),
            context=(*config.context, *as_sources(context)),
            select=as_names(select) or config.select,
            ignore=(*config.ignore, *as_names(ignore)),
            settings=settings,
        ).with_parameters(parameters or {})
        # What is given here wins over a cluster's own settings too.
        clusters = tuple(
            each._replace(
                usage=() if usage else each.usage,
                select=() if select else each.select,
                version=None if kube_version else each.version,
            )
            for each in config.clusters
        )
        config = config._replace(clusters=clusters)
        if cluster_name is not None:
            config = config.for_cluster(cluster_name)
        self._evaluator = Evaluator(config, self._server)

    @property
    def config(self) -> Config:
        """All that it was given, from which another engine can be made."""
        return self._evaluator.config

    def evaluate(self, object: Any) -> Result:
        """Decide on a dict, a manifest or a `kubernetes.client` model, which is not changed."""
        return check.evaluate(self._evaluator, as_manifest(object))

    def admit(self, object: Any, old: Any = None, *, subresource: str = "") -> Result:
        """Decide as `policyengine serve` does, on a new object or on an update of `old`.

        The API server's own rules are left out, and what `old` had already is set aside.
        """
        before = None if old is None else as_manifest(old).data
        return self._admission.admit(as_manifest(object).data, before, subresource)

    @cached_property
    def _admission(self) -> Admission:
        """The two steps of `admit`, for a server that takes them one at a time."""
        from policyengine.commands.admit import Admission

        return Admission(self._evaluator)

    def check(
        self,
        paths: Any,
        *,
        render: Paths = (),
        skip_non_manifests: bool = False,
        deleted: Paths = (),
        was: Any = (),
        since: str | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """What `policyengine check` finds. Large inputs use up to `jobs` processes.

        `render` names configured charts and kustomizations to check besides those in `paths`.
        Inputs are judged as updates of the objects in `was`, or of those at the git revision
        `since`, whose findings are then set aside. With `deleted`, files that are gone, it acts as
        the hook does, and reports what their loss breaks.
        """
        gone = as_paths(deleted)
        hook = skip_non_manifests or bool(gone)
        options = check.Options(
            as_paths(render), hook, as_sources(was), since, jobs, progress, deleted=gone
        )
        return check.check(self._evaluator, as_sources(paths), options)

    def explain(self, paths: Any) -> list[Explanation]:
        """What `policyengine explain` finds for each workload."""
        from policyengine.commands.explain import explain

        return explain(*self._for(paths))

    def place(
        self,
        paths: Any,
        *,
        lose: str | Iterable[str] = (),
        drain: bool = False,
        at_max: bool = False,
    ) -> Placements:
        """What `policyengine place` finds. `lose` takes names of nodes, and label selectors."""
        from policyengine.commands.place import place

        selectors = [lose] if isinstance(lose, str) else list(lose)
        return place(*self._for(paths), selectors, drain, at_max)

    def evict(
        self,
        paths: Any,
        usage: Any = (),
        signal: str = "memory.available",
        order: str | None = None,
        available: str | None = None,
        *,
        protected: str | None = None,
        expendable: str | None = None,
    ) -> Evictions:
        """What `policyengine evict` finds. `usage` takes paths, and summaries or PodMetrics.

        `available`, such as `50Mi` or `5%`, supposes that the signal falls to that on each node.
        `protected` and `expendable` are label selectors, for which remedies are found.
        """
        from policyengine.commands.evict import evict

        return evict(*self._for(paths), usage, signal, order, available, protected, expendable)

    def startup(self, paths: Any) -> list[Startup]:
        """What `policyengine startup` finds for each workload."""
        from policyengine.commands.startup import startup

        return startup(*self._for(paths))

    def resize(
        self, old: Any, new: Any = (), *, patch: Any = None, patch_type: str | None = None
    ) -> Resizes:
        """What `policyengine resize` finds: a result for each workload in `new`.

        In place of `new`, `patch` is one that `kubectl patch` would take, as text or parsed.
        """
        from policyengine.commands.resize import resize, resize_by_patch

        if patch is not None:
            return resize_by_patch(*self._for(old), patch, patch_type)
        evaluator, after = self._for(new)
        return resize(evaluator, as_sources(old), after)

    def rules(self, name: str | None = None) -> list[RuleInfo]:
        """Every rule, selected or not; or those of one pack or id."""
        from policyengine.commands.rules import rules

        return rules(self._evaluator, name)

    def _for(self, paths: Any) -> tuple[Evaluator, list[str | Manifest]]:
        sources = as_sources(paths)
        return self._evaluator.for_sources(sources), sources
