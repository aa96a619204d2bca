import random

import pytest

from policyengine.base.errors import Error
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.reader import Skipped, find_kinds, read_documents, read_piece
from policyengine.manifests.yaml import limits

HEAD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"


def read(text, lenient=False, name="f.yaml"):
    return list(read_piece(Piece.of(text.encode(), name, "")._replace(lenient=lenient)))


def test_a_broken_document_does_not_hide_the_others():
    first, error, last = read(f"{HEAD}---\n{HEAD}x: [1\n---\n{HEAD}")
    assert (first.line, error.line, error.excerpt, last.line) == (1, 10, "x: [1", 12)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("replicas: 2\n", "not a Kubernetes object"),
        ("- hosts: all\n", "not a Kubernetes object"),
        ("apiVersion: v2\nname: chart\n", "not a Kubernetes object"),
        ("kind: pipeline\nname: ci\n", "not a Kubernetes object"),
        ("apiVersion: skaffold/v3\nkind: Config\nmetadata: {name: a}\n", "not a Kubernetes object"),
        ("~: a\n", "not a Kubernetes object"),
        ("%YAML 1.2\n---\na: b\n", "not a Kubernetes object"),
        ("--- !thing &1\na: b\n", "not a Kubernetes object"),
        ('urls: [http://a/?b, "a\\/b"]\n', "not a Kubernetes object"),
        ("kind: role\nversion: v5\nmetadata: {name: a}\n", "not a Kubernetes object"),
        (HEAD + "spec: #@ data.values.spec\n", "template"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "a kustomization"),
        (HEAD + "spec: {{ .Values.spec }}\n", "template"),
        ("{{- if .Values.on }}\n" + HEAD + "{{- end }}\n", "template"),
        (HEAD + "{% if x %}\nspec: {}\n{% endif %}\n", "template"),
        (HEAD + 'spec: "{{ include "a" . }}"\n', "template"),
        (HEAD + "spec: {limits: {cpu: ${CPU}}}\n", "template"),
        (HEAD + "spec:\n{{ range $value := .L }}\n- {{ $value }}\n{{ end }}\n", "template"),
        ("a: [1\n", "no sign of Kubernetes"),
        ("apiVersion: v1\nmetadata: {name: a}\nbaseDomain: b\n", "not a Kubernetes object"),
    ],
)
def test_what_a_directory_skips_is_not_skipped_when_named(text, reason):
    [skipped] = read(text, lenient=True)
    assert isinstance(skipped, Skipped) and reason in skipped.reason
    assert not isinstance(read(text)[0], Skipped)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + "  annotations: {alert: '{{ $value }}'}\nspec: {args: ['${HOME}']}\n", Manifest),
        ("kind: Pod\nmetadata: {name: a}\n", Manifest),
        ("apiVersion: apps/v1\nkind: Deploymnet\nmetadata: {name: a}\n", Manifest),
        ("apiVersion: apps/v1\nknd: Deployment\nmetadata: {name: a}\n", Error),
        (HEAD + "  annotations: {alert: '{{ $value }}'}\n spec: {}\n", Error),
        (HEAD + "spec:\n  summary: {{ $labels.instance }} is down\n", Error),
        ("spec:\n  ports: [1\n", Error),
        ("apiVersion: v1\nmetadata: {name: a}\ndata: {a: b}\n", Error),
        (HEAD + "spec: {containers: [{args: [sh, -c, echo ${HOME}]}]}\n", Error),
        ("apiVersion: app/v1\nkind: deployment\nmetadata: {name: a}\n", Manifest),
        (HEAD + "spec: |\n  name: #@ data.values.name\n", Manifest),
        (HEAD + "spec: [http://a/?b]\n", Error),
    ],
)
def test_what_a_directory_does_not_skip(text, expected):
    assert [type(each) for each in read(text, lenient=True)] == [expected]


def test_json_with_comments_is_an_error_only_if_it_looks_like_a_manifest():
    assert isinstance(read('{"a": 1 /* b */ "c": 2}', True, name="tsconfig.json")[0], Skipped)
    [error] = read('{"apiVersion": "v1",\n"kind": "Pod"', True, name="pod.json")
    assert (error.line, error.message[:12]) == (2, "invalid JSON")


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (HEAD + "x: " + "[" * 400_000, "128 levels"),
        (HEAD + "x: " + "{a: " * 100_000, "128 levels"),
        (HEAD + "x:\n" + "- " * 100_000, "128 levels"),
        (HEAD + "x: " + "{<<: " * 100_000, "128 levels"),
        (HEAD + "x: " + "{<<: [" * 50_000, "128 levels"),
        ('{"a":' * 100_000, "128 levels"),
        ('{"a":' * 300 + "1" + "}" * 300, "128 levels"),
        (HEAD + CHAIN, "128 levels"),
        (HEAD + BOMB, "200,000 values"),
        (HEAD + "x: [" + "1," * 500_000 + "]", "500,000 lines"),
        (HEAD + "x: " + "a" * limits.DOCUMENT_SIZE, "8 MiB"),
    ],
    ids=range(11),
)
def test_limits_are_named(text, limit):
    [error] = read(text)
    assert limit in error.message


def test_the_limit_on_aliases_holds_for_a_file(monkeypatch):
    monkeypatch.setattr(limits, "ALIASED_VALUES", 10)
    aliased = HEAD + "x: &x [1, 2, 3]\nz: *x\n"
    *within, past, plain = read("---\n".join([aliased] * 3 + [HEAD]))
    assert [each.data["z"] for each in within] == [[1, 2, 3]] * 2
    assert "limit of 10 values" in past.message
    assert plain.name == "a"


def test_a_long_chain_of_merges_can_be_located():
    chain = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(2000))
    [found] = read(f"{HEAD}a0: &a0 {{x: 1}}\n{chain}")
    assert (found.position(("a2000", "x")).line, found.dropped) == (5, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD.replace("apiVersion: ", "apiVersion:\xa0"), "U+00A0"),
        (f"```yaml\n{HEAD}```\n", "Markdown"),
        ('// a pod\n{"kind": "Pod",\n"spec": {}}', "JSON has none"),
        (HEAD.replace("  name", "\tname"), "tab"),
        (HEAD + "spec: 'a\nb: c\n", "5:7: invalid YAML: the quote is never closed"),
        (HEAD + "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other\n", "conflict"),
    ],
)
def test_a_syntax_error_names_its_cause(text, cause):
    assert cause in str(read(text)[0])


def test_the_deepest_document_allowed_can_be_located():
    [found] = read(HEAD + "x: " + "[" * 127 + "!t a" + "]" * 127)
    assert found.position(("x", *[0] * 127)).line == found.dropped[0].line == 5


def test_any_text_gives_manifests_or_errors():
    rng = random.Random(2)
    parts = [
        *"[]{}:,-?&*!|>'\"#%\\\t\r\n\n  a1é\x85\ufeff\0",
        "---\n",
        "<<: ",
        "items:",
        ": ",
        "- ",
    ]
    for _ in range(5000):
        text = rng.choice([HEAD, "", '{"kind": "A"']) + "".join(
            rng.choices(parts, k=rng.randrange(12))
        )
        for found in read(text, lenient=rng.random() < 0.5):
            if isinstance(found, Manifest):
                assert found.position(("metadata", "name")).line >= 1
                assert all(each.line >= 1 for each in found.dropped + found.duplicates)
            else:
                assert found.file == "f.yaml"


def test_survey_finds_the_kinds_however_they_are_written():
    text = "\n---\n".join(
        [
            HEAD,
            "a: [",
            "kind: 'Node'",
            '{"kind":"Node"}',
            "kind: NodeList\nitems: [{}]",
            "kind: &k\n  Node",
        ]
    )
    assert len(find_kinds(Piece.of(text.encode(), "f", ""), {"Node"})) == 4


def test_documents_need_no_kind(tmp_path):
    (tmp_path / "c.yaml").write_text("a: 1\n---\nb: 2\n")
    found = read_documents(tmp_path / "c.yaml")
    assert [(m.kind, m.line, m.data) for m in found] == [("", 1, {"a": 1}), ("", 3, {"b": 2})]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: [1]\nb: 1\na: [2]\n", "c.yaml:1: `a` is written again on line 3"),
        ("  a: 1\nb: 2\n", "c.yaml:2: everything from here"),
        ("a: 1\r---\rb: 2\r", "a lone CR"),
    ],
)
def test_documents_that_no_rule_judges_may_lose_nothing(tmp_path, text, said):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    with pytest.raises(Error) as raised:
        read_documents(tmp_path / "c.yaml")
    assert said in str(raised.value)
