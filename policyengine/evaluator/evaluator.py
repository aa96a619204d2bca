"""Compiled rules with their context: what every command runs on."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from policyengine.base.english import listed
from policyengine.base.errors import Error
from policyengine.base.json_paths import Json
from policyengine.evaluator import packs, selection
from policyengine.evaluator.exceptions import Exceptions
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.scoping import scopes
from policyengine.evaluator.settings.config import Config
from policyengine.facts.properties import ALWAYS_IN_DRY_RUN
from policyengine.facts.scope import Server
from policyengine.language.runtime.program import Pack
from policyengine.manifests.inputs.paths import Inputs, Source
from policyengine.model.selectors import from_text, selects


class Evaluator:
    """With a `server`, the `pod` that rules see has been through that cluster's admission."""

    def __init__(
        self, config: Config, server: Server | None = None, like: Evaluator | None = None
    ) -> None:
        """`like` lends its compiled rules. It has the same context, templates and parameters."""
        for path in (*config.rules, *config.nodes, *config.context, *config.usage):
            if isinstance(path, str) and path in config.listed and not os.path.exists(path):
                raise config.missing(path)
        measured = None
        if config.usage:
            from policyengine.nodes.usage import read_usage

            measured = read_usage(config.usage)
            config = config._replace(usage=(measured,))
        self.config = config
        objects, described = scopes.read_given(config)
        self.given_nodes = described
        crds = [each.data for each in objects if each.kind == scopes.CRD]
        custom = {key.partition(".")[0] for key in config.templates}
        compiler = like._compiler if like else packs.Compiler(crds, custom, config.rule_texts)
        self._compiler: packs.Compiler = compiler
        self._files = [*packs.builtin_files(), *packs.rule_files(config.rules)]
        # Compiling is most of a first run, so what is not selected waits until it is asked for.
        others = compiler.on_request(not config.select or selection.DEFAULT in config.select)
        loaded = compiler.load(file for file in self._files if file not in others)
        if server or selection.may_concern(config, others, loaded):
            loaded = self.packs
        # A spawned worker builds its evaluator from this, as it could not read a pipe again.
        self._as_read = config._replace(
            nodes=tuple(described), context=tuple(objects), rule_texts=compiler.texts
        )
        selection.set_parameters(loaded, config)
        rules = selection.select(
            loaded, config, lambda rule: bool(server) and ALWAYS_IN_DRY_RUN in rule.properties
        )
        self.judge = _judge(config, rules, Exceptions(config, lambda: self.packs))
        self.evictions = packs.evictions(loaded)
        self.scopes = scopes.Scopes(config, objects, described, self.evictions, measured)
        self.scopes.base.server = server
        self._clusters: dict[str, Evaluator] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self._as_read,)

    @cached_property
    def packs(self) -> list[Pack]:
        """All of them, whether selected or not."""
        return self._compiler.load(self._files)

    def inputs(
        self,
        sources: Sequence[Source],
        skip_non_manifests: bool = False,
        unsaved: Mapping[str, bytes] | None = None,
    ) -> Inputs:
        exclude, root = self.config.exclude, self.config.root
        return Inputs(
            sources, skip_non_manifests, exclude, root, whole_scopes=True, unsaved=unsaved
        )

    @cached_property
    def setting_aside(self) -> Evaluator:
        """For a run whose known findings will be set aside."""
        other = object.__new__(Evaluator)
        vars(other).update(vars(self), _clusters={})
        other._as_read = self._as_read._replace(sets_aside=True)
        other.judge = _judge(other._as_read, self.judge.rules, self.judge.exceptions)
        return other

    def for_cluster(self, name: str | None) -> Evaluator:
        """With the settings of a configured cluster."""
        if name is None or name == self.config.cluster:
            return self
        if name not in self._clusters:
            config = self._as_read.for_cluster(name)
            self._clusters[name] = Evaluator(config, self.scopes.base.server)
        return self._clusters[name]

    def for_sources(self, sources: Sequence[Source]) -> Evaluator:
        """That of the one cluster that holds these files, for a command that concerns one."""
        if self.config.cluster or not self.config.clusters:
            return self
        from policyengine.evaluator.scoping.clusters import join_clusters
        from policyengine.evaluator.scoping.renderings import files_read, touched_by

        # A pipe can be read only once, and is in no cluster.
        paths = [
            p for p in sources if isinstance(p, str) and (os.path.isfile(p) or os.path.isdir(p))
        ]
        with self.inputs(paths) as inputs:
            pieces = join_clusters(self.config, inputs)
        rendered = touched_by(self.config, paths, files_read(self.config))
        names = sorted(filter(None, {*(p.cluster for p in pieces), *(c for c, _ in rendered)}))
        if len(names) > 1:
            hint = "choose one with --cluster-name"
            raise Error(f"these files go to several clusters: {listed(names)}", help=hint)
        return self.for_cluster(names[0] if names else None)

    @cached_property
    def selectors(self) -> dict[str, Callable[[Json], bool]]:
        """The label selectors that the user has set, each with its test of a pod's labels."""
        texts = selection.configured_selectors(self.config, self.judge.rules)
        return {text: partial(selects, from_text(text)) for text in texts}


def _judge(config: Config, rules: Sequence[selection.Selected], exceptions: Exceptions) -> Judge:
    if not config.sets_aside:
        return Judge(rules, exceptions, config.cluster)
    from policyengine.evaluator.known_findings import ThoroughJudge

    return ThoroughJudge(rules, exceptions, config.cluster, config.baseline)
