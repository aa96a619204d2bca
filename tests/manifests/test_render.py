import os
import subprocess

import pytest

from policyengine.base.errors import Error
from policyengine.manifests import render
from policyengine.manifests.reader import piece_documents
from policyengine.manifests.render import render_chart, render_kustomization
from policyengine.model.versions import Version

POD = """
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    tier: {{ .Values.tier }}
    kube: {{ .Capabilities.KubeVersion.Minor | quote }}
spec:
  containers: [{name: app, image: "app:1"}]
"""
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  p: %s\n"
RULE = 'rule only-web { require pod.labels["tier"] == "web" else reject "it is not web" }'
CHECK = ("check", "--rules", "site.policy", "--select", "site")


@pytest.fixture
def on_path(program, monkeypatch):
    return lambda name: monkeypatch.setenv("PATH", os.path.dirname(program(name)), os.pathsep)


@pytest.fixture
def chart(write, on_path):
    on_path("helm")
    write("site.policy", RULE)

    def make(directory="charts/front", name="web"):
        write(f"{directory}/Chart.yaml", f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
        write(f"{directory}/values.yaml", "tier: web\n")
        write(f"{directory}/templates/pod.yaml", POD)
        return directory

    return make


@pytest.fixture
def overlay(write, on_path):
    on_path("kustomize")
    write("site.policy", RULE)
    write("base/kustomization.yaml", "resources: [pod.yaml]\n")
    write(
        "base/pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: []}}"
    )
    write("-prod/kustomization.yml", "resources: [../base]\nlabels: [{pairs: {tier: db}}]\n")
    return "-prod"


def objects(pieces):
    return [manifest for piece in pieces for manifest in piece_documents(piece)]


def failure(function, *arguments):
    with pytest.raises(Error) as caught:
        function(*arguments)
    return caught.value


def test_a_chart_is_rendered_with_its_settings(chart, write):
    values = [write("a.yaml", "tier: first"), write("b.yaml", "tier: second")]
    (pod,) = objects(render_chart(chart(), values, "shop", "front", Version(32)))
    assert (pod.name, pod.namespace, pod.template) == ("front", "shop", "web/templates/pod.yaml")
    assert pod.data["metadata"]["labels"] == {"tier": "second", "kube": "32"}
    assert pod.file == (
        "charts/front/templates/pod.yaml (rendered as front in shop with a.yaml, b.yaml)"
    )


def test_lines_are_those_of_helms_output(chart, write):
    write(f"{chart()}/templates/secrets.yaml", f"{SECRET % 'a'}---\n{SECRET % 'b'}")
    output = subprocess.check_output(["helm", "template", "charts/front"], text=True).splitlines()
    kinds = [output[each.line] for each in objects(render_chart("charts/front"))]
    assert kinds == ["kind: Secret", "kind: Secret", "kind: Pod"]


def test_each_rendering_is_one_scope_of_its_own(chart, write):
    write(f"{chart()}/templates/secret.yaml", SECRET % "a")
    plain, other = render_chart("charts/front"), render_chart("charts/front", [write("v.yaml", "")])
    assert plain[0].scope == plain[1].scope != other[0].scope


@pytest.mark.parametrize("name", ["--help", "-", "a,b", 'say "a"', "$(touch ran); x", "oci:"])
def test_any_name_stays_a_path(chart, write, name):
    values = write(f"{name}.yaml", "tier: db")
    (pod,) = objects(render_chart(chart(name), [values]))
    assert pod.data["metadata"]["labels"]["tier"] == "db"
    assert not os.path.exists("ran")


def test_a_release_is_never_an_option(chart):
    assert "invalid release name" in failure(render_chart, chart(), [], None, "--help").message


def test_a_dependency_is_named_by_its_template_or_else_by_the_chart(chart):
    chart()
    chart("charts/front/charts/plain", "plain")
    packing = ["helm", "package", chart("packed", "packed"), "-d", "charts/front/charts"]
    subprocess.run(packing, check=True, capture_output=True)
    assert {piece.file for piece in render_chart("charts/front")} == {
        "charts/front/templates/pod.yaml (rendered)",
        "charts/front/charts/plain/templates/pod.yaml (rendered)",
        "charts/front/Chart.yaml (rendered)",
    }
    archive = "charts/front/charts/packed-1.0.0.tgz"
    assert [piece.file for piece in render_chart(archive)] == [f"{archive} (rendered)"]


def test_a_chart_may_render_nothing(chart, write):
    write(f"{chart()}/templates/pod.yaml", "{{ if false }}a: b{{ end }}")
    assert objects(render_chart("charts/front")) == []


def test_a_failed_template_is_reported_at_its_line(chart, write):
    write(f"{chart()}/templates/x.yaml", '# One.\n{{ required "set the host" .Values.host }}')
    error = failure(render_chart, "charts/front")
    assert (error.file, error.line) == ("charts/front/templates/x.yaml", 2)
    assert error.message.endswith("set the host")


def test_a_line_of_rendered_text_is_not_given_as_the_templates(chart, write):
    write(f"{chart()}/templates/x.yaml", SECRET % "a: b: c")
    error = failure(render_chart, "charts/front")
    assert (error.file, error.line) == ("charts/front/templates/x.yaml", None)


@pytest.mark.parametrize(
    ("value", "template"),
    [
        ('"*hunter2"', "{{ .Values.p }}"),
        ('"{{hunter2}}"', "{{ .Values.p }}"),
        ("*hunter2", "a"),
        ("!!int hunter2", "a"),
        ("hunter2", "{{ range .Values.p }}{{ end }}"),
        ('"a\\"\\nhunter2 {{ x"', "{{ tpl .Values.p . }}"),
        ("hunter2", '{{ fail (printf "%s is too weak" .Values.p) }}'),
        ("a", "*hunter2"),
    ],
)
def test_helms_errors_hide_values(chart, write, value, template):
    write(f"{chart()}/templates/s.yaml", SECRET % template)
    error = failure(render_chart, "charts/front", [write("v.yaml", f"p: {value}")])
    assert "(hidden)" in error.message
    assert "hunter2" not in str(error)


def test_a_chart_sees_the_targets_api_versions_and_patch_release(chart, write, cli):
    write(
        f"{chart()}/Chart.yaml",
        "{apiVersion: v2, name: c, version: 1.0.0, kubeVersion: '>=1.25.1-0'}",
    )
    asked = (
        "apiregistration.k8s.io/v1",
        "policy/v1/PodDisruptionBudget",
        "resource.k8s.io/v1/DeviceClass",
    )
    answers = "-".join(f'{{{{ .Capabilities.APIVersions.Has "{each}" }}}}' for each in asked)
    write("charts/front/templates/pod.yaml", POD.replace("{{ .Release.Name }}", answers))
    for version, name in ("1.34.3", "true-true-true"), ("v1.33.1-eks-1", "true-true-false"):
        ran = cli(*CHECK, "--helm", "charts/front", "--kube-version", version, "--format", "json")
        assert (ran.status, f'"{name}"' in ran.out) == (0, True)
    assert "requires kubeVersion" in cli(*CHECK, "--helm=charts/front", "--kube-version=1.25.0").err


def test_a_missing_dependency_is_named(chart, write):
    needs = {"dependencies": [{"name": "prometheus-node-exporter", "version": "1.0.0"}]}
    write(f"{chart()}/Chart.yaml", {"apiVersion": "v2", "name": "c", "version": "1.0.0"} | needs)
    write("charts/front/values.yaml", "{a: prometheus, b: node-exporter, c: error}")
    message = failure(render_chart, "charts/front").message
    assert message.endswith("prometheus-node-exporter")
    assert "(hidden)" not in message


def test_the_charts_own_words_are_not_taken_for_values(chart, write):
    write(f"{chart(name='my-front')}/values.yaml", "{a: error, b: postgres, c: front}")
    write("charts/front/templates/x.yaml", '{{ required "set the postgres host" .Values.host }}')
    message = failure(render_chart, "charts/front").message
    assert "execution error at (my-front/templates/x.yaml" in message
    assert message.endswith("set the postgres host")


@pytest.mark.parametrize(
    "content", [b"P=gr\xfcn-hunter2\n", b"A=a\n\xff hunter2\n", b"hunter2\nhunter2"]
)
def test_a_generators_lines_are_hidden(overlay, write, content):
    write("k/kustomization.yaml", "resources: [base]")
    write("k/base/kustomization.yaml", "secretGenerator: [{name: a, envs: [e.env]}]")
    with open("k/base/e.env", "wb") as file:
        file.write(content)
    assert "hunter2" not in str(failure(render_kustomization, "k"))


def test_a_schema_error_names_the_key_but_not_the_value(chart, write):
    write(f"{chart()}/values.schema.json", {"properties": {"password": {"pattern": "^a$"}}})
    write("charts/front/values.yaml", "password: hunter2")
    error = failure(render_chart, "charts/front")
    assert "password" in error.message
    assert "hunter2" not in str(error)


def test_only_what_is_on_disk_is_rendered(chart):
    assert str(failure(render_chart, "repo/chart")).startswith("repo/chart: cannot be read")
    assert failure(render_chart, chart(), ["missing.yaml"]).file == "missing.yaml"
    assert "kustomization.yaml" in failure(render_kustomization, "charts").message


def test_a_missing_program_is_named(write, monkeypatch):
    write("kustomization.yaml", "")
    monkeypatch.setenv("PATH", os.getcwd())
    assert "`helm` is not on PATH" in failure(render_chart, ".").message
    assert "`kustomize` is not on PATH" in failure(render_kustomization, ".").message


def test_a_slow_render_is_stopped(chart, write, monkeypatch):
    endless = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    write(f"{chart()}/templates/x.yaml", endless)
    monkeypatch.setattr(render, "TIMEOUT_SECONDS", 0.2)
    assert "limit of 0.2 seconds" in failure(render_chart, "charts/front").message


def test_a_kustomization_is_rendered_by_directory_or_by_file(overlay):
    (pod,) = objects(render_kustomization(overlay))
    assert pod.data["metadata"]["labels"] == {"tier": "db"}
    assert pod.file == "-prod/kustomization.yml (rendered)"
    assert render_kustomization("-prod/kustomization.yml") == render_kustomization(overlay)


@pytest.mark.parametrize(
    ("kustomization", "words"),
    [
        ("resources: [missing.yaml]", "missing.yaml"),
        ("secretGenerator: [{name: a, literals: [hunter2, p=hunter2]}]", "literal sources"),
        ('patches: [{patch: "stringData: {p: hunter2}"}]', "PatchTransformer"),
        ("resources: [secret.yaml]", "invalid map key"),
    ],
)
def test_kustomizes_errors_give_the_cause_and_hide_values(overlay, write, kustomization, words):
    write("bad/secret.yaml", SECRET % "{{hunter2}}")
    write("bad/kustomization.yaml", kustomization)
    error = failure(render_kustomization, "bad")
    assert error.file == "bad/kustomization.yaml"
    assert words in error.message
    assert "hunter2" not in str(error)


def test_check_points_ci_at_the_template_and_gives_no_line_of_it(chart, write, cli):
    values = write("prod.yaml", "tier: db")
    ran = cli(*CHECK, "--helm", chart(), "--values", values, "--format", "github")
    head, message = ran.out.splitlines()[0].split("::")[1:]
    assert ran.status == 1
    assert head == "error title=reject[only-web],file=charts/front/templates/pod.yaml"
    assert message.startswith("charts/front/templates/pod.yaml (rendered with prod.yaml):9: ")


def test_a_chart_may_be_configured_with_several_sets_of_values(chart, write, cli):
    entries = [{"chart": chart(), "values": [write(f"{n}.yaml", "tier: db")]} for n in "ab"]
    write(".policyengine.yaml", {"helm": entries})
    first, second = cli(*CHECK, "--format", "gitlab").json
    assert first["location"] == second["location"]
    assert first["fingerprint"] != second["fingerprint"]
    assert cli(*CHECK, "--skip-non-manifests", "--format", "gitlab", "b.yaml").json != []


def test_check_reads_piped_helm_output(chart, write, cli):
    values = write("prod.yaml", "tier: db")
    output = subprocess.check_output(["helm", "template", chart(), "-f", values])
    assert "web/templates/pod.yaml" in cli(*CHECK, "-", stdin=output).out


def test_check_points_ci_at_the_kustomization(overlay, cli):
    (issue,) = cli(*CHECK, f"--kustomize={overlay}", "--format", "gitlab").json
    assert issue["location"] == {"path": "-prod/kustomization.yml", "lines": {"begin": 1}}


def test_fix_leaves_a_template_alone(chart, write, cli):
    write(
        "site.policy",
        'rule a { require pod.labels["a"] exists else mutate "a" { set pod.labels["a"] = "b" } }',
    )
    ran = cli(*CHECK, "--helm", chart(), "--fix")
    assert ran.status == 2
    assert "cannot be fixed" in ran.err
    with open("charts/front/templates/pod.yaml") as template:
        assert template.read() == POD.lstrip()


def test_kustomizes_error_starts_with_the_cause(overlay, write):
    write("top/kustomization.yaml", "resources: [../middle]")
    write("middle/kustomization.yaml", "resources: [../bottom]")
    write("bottom/kustomization.yaml", "resorces: []")
    message = failure(render_kustomization, "top").message
    assert "accumulat" not in message
    assert "'bottom'" in message
    assert "resorces" in message


def test_a_file_outside_the_overlay_is_explained(overlay, write):
    write("flux/kustomization.yaml", "resources: [../base/pod.yaml]")
    error = failure(render_kustomization, "flux")
    assert error.message.endswith("it may not load `base/pod.yaml`, which is outside `flux`")
    assert "LoadRestrictionsNone" in error.help


def test_a_finding_names_the_file_that_kustomize_took_the_object_from(overlay, cli):
    assert (
        f", from {os.path.join('base', 'pod.yaml')})" in cli(*CHECK, f"--kustomize={overlay}").out
    )


def test_a_rendering_cannot_be_fixed(overlay, write, cli):
    write(
        "site.policy",
        "rule a { require pod.spec.hostname exists "
        'else mutate "a" { set pod.spec.hostname = "a" } }',
    )
    write(".policyengine.yaml", {"kustomize": [overlay]})
    ran = cli(*CHECK, "--fix", f"./{overlay}")
    assert ran.status == 2
    assert "it is the output of helm or kustomize" in ran.err


def test_the_files_of_an_overlay_that_fails_are_judged_as_written(overlay, write, cli):
    write("base/pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n   b: c\n")
    write(".policyengine.yaml", {"kustomize": [overlay]})
    ran = cli("check", "--skip-non-manifests", "base/pod.yaml")
    assert ran.status == 2
    assert "`kustomize build` failed" in ran.err
    assert "base/pod.yaml:5" in ran.err
