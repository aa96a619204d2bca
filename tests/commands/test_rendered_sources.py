"""Every command sees the configured overlays and charts as `check` does."""

import os

import pytest

NODE = """
    apiVersion: v1
    kind: Node
    metadata: {name: small}
    status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}
"""
WEB = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: %s
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}
"""


@pytest.fixture
def tree(write, program, monkeypatch):
    folders = {os.path.dirname(program(name)) for name in ("helm", "kustomize")}
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, os.environ["PATH"]]))
    write("node.yaml", NODE)
    write("base/web.yaml", WEB % 2)
    write("base/kustomization.yaml", "resources: [web.yaml]")
    write("prod/kustomization.yaml", "resources: [../base]\nreplicas: [{name: web, count: 7}]")
    write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
    write("chart/templates/web.yaml", WEB % "{{ add 3 4 }}")
    return lambda text: write(".policyengine.yaml", text)


@pytest.mark.parametrize(
    ("config", "path"),
    [
        ("kustomize: [prod]", "prod"),
        ("kustomize: [prod]", "base/web.yaml"),
        ("clusters: [{name: a, kustomize: [prod]}]", "prod"),
        ("helm: [{chart: chart}]", "chart"),
    ],
)
def test_the_rendered_replicas_are_placed(tree, cli, config, path):
    tree(config)
    status, out, _ = cli("place", path, "--nodes", "node.yaml")
    assert (status, out.splitlines()[-1]) == (1, "4 admitted, 3 Pending")
    assert "the chart" not in out
    assert cli("explain", path).out.count("(rendered") == 1


@pytest.mark.parametrize(
    "config", ["kustomize: [gone]", "context: [gone]", "helm: [{chart: chart, values: [gone]}]"]
)
def test_a_path_that_has_gone_is_traced_to_the_configuration(tree, cli, config):
    tree(config)
    status, _, errors = cli("check", ".")
    assert (status, ".policyengine.yaml lists it" in errors) == (2, True)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("version: 1", ["chart/templates/web.yaml", "base/kustomization.yaml and prod/"]),
        ("{kustomize: [base], helm: [{chart: chart}]}", ["kustomization: prod/"]),
        ("clusters: [{name: a, kustomize: [prod], helm: [{chart: chart}]}]", []),
    ],
)
def test_what_nothing_renders_is_named_as_not_evaluated(tree, cli, config, named):
    tree(config)
    lines = [line for line in cli("check").out.splitlines() if "un-rendered" in line]
    assert len(lines) == len(named)
    assert all(words in line for words, line in zip(named, lines, strict=True))


@pytest.mark.parametrize(
    ("path", "names"),
    [("base/web.yaml", ["web"]), ("base/patch.yaml", ["api", "web"]), ("base", ["api", "web"])],
)
def test_a_named_file_stands_for_its_own_workloads(tree, write, cli, path, names):
    write("base/api.yaml", (WEB % 1).replace("web", "api"))
    write("base/patch.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}}")
    write(
        "base/kustomization.yaml", "{resources: [web.yaml, api.yaml], patches: [path: patch.yaml]}"
    )
    tree("kustomize: [prod]")
    lines = cli("explain", path).out.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("Deployment")] == names


def test_a_patch_stands_for_its_overlay_beside_other_files_too(tree, write, cli):
    write("prod/patch.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")
    write("prod/kustomization.yaml", "{resources: [../base], patches: [path: patch.yaml]}")
    tree("kustomize: [prod]")
    out = cli("explain", "prod/patch.yaml", write("api.yaml", (WEB % 1).replace("web", "api"))).out
    assert "Deployment api" in out and "Deployment web" in out


@pytest.mark.parametrize("flag", ["--format=github", "--format=markdown", "--statistics"])
def test_a_summary_alone_still_counts_what_nothing_renders(tree, cli, flag):
    tree("kustomize: [prod]")
    assert "1 template that nothing renders" in cli("check", flag).out
