"""The hook reports the same whether or not it leaves out the files that a change cannot reach."""

import pytest

from policyengine.commands.checking import changes, reach
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.settings.config import Config
from policyengine.manifests.inputs.piece import Piece


def manifest(version, kind, name, body=""):
    return f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}}}\n{body}\n"


def deployment(name, label="web"):
    container = "{name: a, image: a, env: [{name: A, valueFrom: {configMapKeyRef: KEY}}]}"
    container = container.replace("KEY", "{name: settings, key: a}")
    template = f"{{metadata: {{labels: {{app: {label}}}}}, spec: {{containers: [{container}]}}}}"
    spec = f"spec: {{selector: {{matchLabels: {{app: {label}}}}}, template: {template}}}"
    return manifest("apps/v1", "Deployment", name, spec)


FILES = {
    "account": manifest("v1", "ServiceAccount", "robot"),
    "other": deployment("other", "other"),
    "service": manifest("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 1}]}"),
}
QUOTA = manifest("v1", "ResourceQuota", "quota", "spec: {hard: {pods: 3}}")
BINDING = manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "b")
SETTINGS = manifest("v1", "ConfigMap", "settings", "data: {b: c}")


@pytest.mark.parametrize(
    ("change", "beside", "reached"),
    [
        (deployment("web"), "", {"service"}),
        (deployment("web"), QUOTA, {"service", "other"}),
        (deployment("other"), "", {"service", "other"}),
        (SETTINGS, "", {"other", "service"}),  # Knative's Service makes pods.
        (manifest("v1", "Service", "billing"), "", {"service"}),
        (manifest("example.com/v1", "Limits", "parameters"), BINDING, set(FILES)),
        (FILES["account"], "", {"account"}),
        (manifest("v1", "ServiceAccount", "another"), "", set()),
        (QUOTA, "", set(FILES)),
    ],
    ids=range(9),
)
def test_what_a_change_reaches(change, beside, reached):
    pieces = [Piece.of(t.encode(), name, "s") for name, t in (FILES | {"": beside}).items()]
    found = reach.within_reach(Evaluator(Config()), pieces, [Piece.of(change.encode(), "c", "s")])
    assert {piece.file for piece in found if piece.reported and piece.file} == reached


@pytest.mark.parametrize(
    ("change", "rule"),
    [(deployment("web", "wbe"), "selector-just-misses"), (SETTINGS, "key-missing")],
)
def test_the_hook_still_reports_what_is_broken(cli, write, monkeypatch, change, rule):
    write(".git/HEAD", "")
    for name, text in (FILES | {"changed": change}).items():
        write(f"{name}.yaml", text)
    whole = cli("check", "--skip-non-manifests", "changed.yaml")
    monkeypatch.setattr(changes, "_WORTH_NARROWING", 0)
    assert cli("check", "--skip-non-manifests", "changed.yaml") == whole
    assert rule in whole.out
