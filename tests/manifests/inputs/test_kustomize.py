import json
import os
import random

import pytest

from policyengine import Engine
from policyengine.manifests.inputs.kustomize import rendered_from
from tests.fuzzing import mistyped
from tests.objects import pod


def test_rendered_from_follows_all_that_a_build_reads(write):
    read = [
        write("base/kustomization.yml", "resources: [web.yaml, ../prod, https://example.com/a]"),
        write("base/web.yaml", ""),
        write("part/Kustomization", "replacements: [{path: r.yaml}]\ntransformers: [t.yaml]"),
        write("part/r.yaml", ""),
        write("part/t.yaml", ""),
        write("prod/p.yaml", ""),
        write("prod/a.env", ""),
        write("prod/b.json", ""),
        write(
            "prod/kustomization.yaml",
            """
            resources: [../base]
            components: [../part]
            patches: [{path: p.yaml}]
            configMapGenerator: [{name: a, envs: [a.env], files: [key=b.json]}]
            """,
        ),
    ]
    write("base/unlisted.yaml", "")
    expected = set(map(os.path.abspath, read))
    assert rendered_from("prod") == rendered_from("prod/kustomization.yaml") == expected


WEB = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: app:1
        resources: {requests: {cpu: 2}, limits: {cpu: 1}}
"""
PATCH = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, image: "app:2"}]}}}
"""


def rejected(report):
    return [f.path for each in report.results for f in each.findings if f.outcome == "reject"]


@pytest.mark.parametrize(
    ("web", "supply"),
    [
        (WEB, "commonLabels: {app: web}"),
        (WEB, "labels: [{pairs: {tier: a}, includeSelectors: true}]"),
        (WEB.replace("metadata: {labels: {app: web}}", ""), "commonLabels: {app: web}"),
        (WEB + "  selector: {matchLabels: {tier: a}}", "commonLabels: {tier: a}"),
        (WEB, "patches: [{path: selector.yaml}]"),
        (WEB, "Patches: [{Path: selector.yaml}]"),
        (WEB, "commonlabels: {app: web}"),
        (WEB.replace("image: app:1", ""), "commonLabels: {a: b}\npatches: [{path: image.yaml}]"),
    ],
)
@pytest.mark.parametrize("path", [".", "web.yaml"])
def test_all_but_what_kustomize_supplies_is_judged(write, web, supply, path):
    write("web.yaml", web)
    write("image.yaml", PATCH) if "image" in supply else None
    selector = PATCH.replace("spec: {template", "spec: {selector: {matchLabels: {a: b}}, template")
    write("selector.yaml", selector) if "selector.yaml" in supply else None
    write("kustomization.yaml", f"resources: [web.yaml]\n{supply}")
    report = Engine().check(path)
    assert rejected(report) == ["/spec/template/spec/containers/0/resources/requests/cpu"]
    assert "kustomize supplies the selector" in [e.reason for e in report.results[0].not_evaluated]


def test_labels_do_not_excuse_a_selector_that_they_leave_unmatched(write):
    write("web.yaml", WEB.replace("cpu: 2", "cpu: 1") + "  selector: {matchLabels: {app: db}}")
    write("kustomization.yaml", "resources: [web.yaml]\ncommonLabels: {tier: a}")
    assert Engine().check(".").exit_status == 1


@pytest.mark.parametrize(
    ("name", "text", "kustomization", "reason"),
    [
        ("a/x.yaml", PATCH, "patches:\n#- path: a/x.yaml", "has commented out"),
        ("a/x.yaml", WEB, "#patchesStrategicMerge:\n# Note: b\n#  - a/x.yaml", "has commented out"),
        ("patches/x.yaml", WEB, "resources: []", "does not use"),
        ("x_patch.yaml", "{apiVersion: v1, kind: Service, metadata: {name: a}}", "", "not use"),
        ("x.yaml", PATCH, "resources: []", "does not use"),
        ("a/x.yaml", PATCH, "resources:\n#- a/x.yaml", None),
        ("x_patch.yaml", PATCH, "resources: [x_patch.yaml]", None),
        ("dispatcher.yaml", WEB, "resources: []", None),
    ],
)
def test_an_unused_patch_is_skipped_unless_it_is_named(write, name, text, kustomization, reason):
    write(name, text)
    write("kustomization.yaml", kustomization)
    report = Engine().check(".", skip_non_manifests=True)
    skipped = dict(report.skipped)
    assert skipped[name].endswith(reason) if reason else name not in skipped
    assert bool(rejected(report)) == (reason is None)
    assert Engine().check(name).results[0].file == name


REPLACING = """
replacements:
- source: {kind: ConfigMap, name: c, fieldPath: data.a}
  targets: [{select: {kind: %s}, fieldPaths: ["spec.containers.[name=app].imagePullPolicy"]}]
"""


@pytest.mark.parametrize(
    ("kustomization", "left"),
    [
        ("namespace: shop", ["/spec/containers/0/imagePullPolicy"]),
        (REPLACING % "Pod", ["/metadata/name"]),
        (REPLACING % "Job", ["/metadata/name", "/spec/containers/0/imagePullPolicy"]),
    ],
)
def test_a_value_that_kustomize_overwrites_is_no_fault(write, kustomization, left):
    write("a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: _}}")
    write("b.yaml", pod({"name": "app", "image": "app:1", "imagePullPolicy": "POLICY"}))
    write("kustomization.yaml", f"resources: [a.yaml, b.yaml]\n{kustomization}")
    assert sorted(set(rejected(Engine().check(".")))) == left


def test_a_configured_overlay_may_leave_placeholders_and_a_named_one_may_not(
    write, cli, program, monkeypatch
):
    monkeypatch.setenv("PATH", os.path.dirname(program("kustomize")), os.pathsep)
    write("k/a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: '${NS}'}}")
    write("k/kustomization.yaml", "resources: [a.yaml]")
    write(".policyengine.yaml", "kustomize: [k]")
    assert (cli("check").status, cli("check", "--kustomize", "k").status) == (0, 1)


def test_every_overlay_must_overwrite_it(write):
    write("base/a.yaml", pod({"name": "app", "image": "app:1", "imagePullPolicy": "FROM_OVERLAY"}))
    write("base/kustomization.yaml", "resources: [a.yaml]")
    merge = pod({"name": "app", "imagePullPolicy": "Always"})
    steps = [{"op": "replace", "path": "/spec/containers/0/imagePullPolicy", "value": "Always"}]
    for name, patch in ("a", merge), ("b", steps):
        patches = [{"patch": json.dumps(patch), "target": {"kind": "Pod"}}]
        write(f"{name}/kustomization.yaml", {"resources": ["../base"], "patches": patches})
    assert rejected(Engine().check(".")) == []
    write("c/kustomization.yaml", "resources: [../base]")
    assert rejected(Engine().check(".")) == ["/spec/containers/0/imagePullPolicy"]


@pytest.mark.parametrize(
    ("text", "listed", "status"),
    [
        ("{kind: Widget, metadata: {name: a}, spec: {}}", False, 1),
        ("{kind: Widget, version: v1, metadata: {name: a}, spec: {}}", False, 0),
        ("{kind: Widget, metadata: {name: a}}", False, 0),
        ("{kind: Widget, metadata: {name: a}}", True, 1),
        ("{metadata: {name: a}, spec: {}}", False, 0),
        ("{metadata: {name: a}, spec: {}}", True, 2),
        ("{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}}", True, 0),
    ],
)
def test_an_object_that_has_lost_its_header_is_not_skipped(write, cli, text, listed, status):
    write("app/pod.yaml", pod())
    write("app/other.yaml", text)
    write("app/kustomization.yaml", {"resources": ["other.yaml"] if listed else []})
    assert cli("check", "app").status == status
    assert cli("check", "--skip-non-manifests", "app/other.yaml").status == status


def test_a_wrong_value_in_a_kustomization_leaves_its_files_judged(write):
    target = {"select": {"kind": "Deployment"}, "fieldPaths": ["spec.[name=app].image"]}
    sound = {
        "resources": ["web.yaml"],
        "namespace": "shop",
        "labels": [{"pairs": {"a": "b"}, "includeSelectors": True}],
        "patches": [{"path": "p.yaml", "target": {"kind": "Dep.*"}}, {"patch": "- op: add\n"}],
        "transformers": ["kind: PatchTransformer\npaths: [p.yaml]"],
        "replacements": [{"targets": [target]}],
        "secretGenerator": [{"name": "a", "files": ["key=p.yaml"], "literals": ["a=b"]}],
    }
    write("web.yaml", WEB)
    write("p.yaml", PATCH)
    engine, dice = Engine(), random.Random(4)
    for _ in range(150):
        write("kustomization.yaml", mistyped(sound, dice))
        report = engine.check(".")
        assert report.exit_status
        assert all(error.file == "kustomization.yaml" and error.line for error in report.errors)
