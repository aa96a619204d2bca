"""Has a cluster try each object and its pod, and points at the file that they came from."""

from __future__ import annotations

import json
import re
import time

from policyengine.base.errors import Error, MissingContext, NotEvaluated
from policyengine.base.json_paths import Json, Path, dig
from policyengine.base.memo import Memo
from policyengine.cluster.connection import Cluster, NotServed, Silent, Unavailable
from policyengine.cluster.dry_run import Admission, NoNamespace, admit, apply
from policyengine.engine.engine import Engine
from policyengine.evaluator.settings.config import Config
from policyengine.facts.scope import Scope, ServerRemark
from policyengine.model.apiserver.defaulting import stored_pod
from policyengine.model.pod import Pod
from policyengine.model.versions import Version
from policyengine.model.workloads import api_group
from policyengine.schema.registry import defined_by

_FIELD = re.compile(r"^[a-z]\w*[.[]\S+(?=: )")
_OUTAGE_SECONDS = 60
_AWAITED = {
    NoNamespace: "a Namespace that is among the inputs",
    NotServed: "a CustomResourceDefinition that is among the inputs",
}


class DryRunEngine(Engine):
    """An engine in whose rules `pod` has been through the cluster's admission and webhooks."""

    def __init__(self, cluster: Cluster, config: Config | None = None) -> None:
        self._server = _Server(cluster)
        super().__init__(config=config)


class _Server(Memo):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._cluster = cluster
        self._outage: tuple[float, Error] | None = None

    def stored(self, workload: Json, template: Path, predicted: Pod, version: Version) -> Pod:
        answer = self._answer(workload, template) if dig(workload, template) is not None else None
        if isinstance(answer, Admission) and answer.pod:
            return stored_pod(answer.pod, predicted, version)
        return predicted

    def remarks(self, item: Json, template: Path | None, scope: Scope) -> list[ServerRemark]:
        if not (item.get("apiVersion") and item.get("kind")):
            return []
        # A Pod is its own template.
        said = [] if template == () else self._said(item, None, scope)
        if template is None or dig(item, template) is None or any(each.refuses for each in said):
            return said
        # The server warns of a template as it does of its pod, under another path.
        heard = {(each.path, _FIELD.sub("", each.message)) for each in said}
        of_pod = self._said(item, template, scope)
        return said + [e for e in of_pod if (e.path, _FIELD.sub("", e.message)) not in heard]

    def _said(self, item: Json, template: Path | None, scope: Scope) -> list[ServerRemark]:
        answer = self._answer(item, template)
        if isinstance(answer, Unavailable):
            if self._is_on_its_way(answer, item, scope):
                hint = "apply that first, to have the rest tried"
                raise MissingContext(f"the cluster lacks {_AWAITED[type(answer)]}", help=hint)
            if not isinstance(answer, NotServed):
                raise NotEvaluated(answer.message, help=answer.help)
            answer = Admission(None, [answer.message], [])
        said = [(True, text) for text in answer.refusals] + [(False, t) for t in answer.warnings]
        return [
            ServerRemark(refuses, text, _path(text, template or ()), bool(template))
            for refuses, text in said
        ]

    def _is_on_its_way(self, gap: Unavailable, item: Json, scope: Scope) -> bool:
        """Whether what the cluster lacks is among the inputs, so that a real apply would work."""
        if isinstance(gap, NoNamespace):
            wanted = dig(item, ("metadata", "namespace")) or self._cluster.namespace
            return any(each.name == wanted for each in scope.objects("Namespace"))
        return isinstance(gap, NotServed) and any(
            defined_by(each.data) == (api_group(item["apiVersion"]), item["kind"])
            for each in scope.objects("CustomResourceDefinition")
        )

    def _answer(self, item: Json, template: Path | None) -> Admission | Unavailable:
        """On the pod at `template`, or else the object. A lost cluster ends the run."""
        answer = self.derived(_Server._ask, json.dumps(item), template)
        if isinstance(answer, Admission | Unavailable) and not isinstance(answer, Silent):
            return answer
        raise answer

    def _ask(self, text: str, template: Path | None) -> Admission | Error:
        # An outage is remembered, so that each object does not wait for a timeout of its own.
        if self._outage and time.monotonic() < self._outage[0]:
            return self._outage[1]
        try:
            if template is None:
                return apply(self._cluster, json.loads(text))
            return admit(self._cluster, json.loads(text), template)
        except Error as error:
            if isinstance(error, Silent) or not isinstance(error, Unavailable):
                self._outage = time.monotonic() + _OUTAGE_SECONDS, error
            return error


def _path(remark: str, holder: Path) -> Path | None:
    """The server starts a remark on one field with that field's place in what it was sent."""
    field = _FIELD.match(remark)
    if field is None:
        return None
    steps = re.findall(r"\[([^]]*)\]|([^.[]+)", field[0])
    return (*holder, *(int(key) if key.isdecimal() else key or name for key, name in steps))
