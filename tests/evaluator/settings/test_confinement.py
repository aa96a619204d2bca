import os

import pytest

from tests.objects import pod

RULE = 'rule never { require false else reject "never" }'


@pytest.fixture
def repo(write, monkeypatch):
    write("outside/r.policy", RULE)
    write("outside/kustomization.yaml", "resources: []")
    write("repo/.git/HEAD", "")
    write("repo/a.json", pod())
    write("repo/k/kustomization.yaml", "resources: [../../outside]")
    write("repo/chart/Chart.yaml", "name: a")
    monkeypatch.chdir("repo")
    os.symlink("../outside", "link")
    os.symlink("../../outside/r.policy", "chart/file")
    os.mkfifo("pipe")


@pytest.mark.parametrize(
    "setting",
    [
        "rules: [../outside]",
        "rules: [link/r.policy]",
        "context: [/dev/null]",
        "usage: [pipe]",
        "nodes: [chart]",
        "baseline: ../outside/r.policy",
        "helm: [{chart: chart}]",
        "kustomize: [k]",
        "clusters: [{name: a, paths: [.], nodes: [link]}]",
    ],
)
def test_a_found_configuration_stays_in_the_repository(repo, write, cli, setting):
    write("repo/.policyengine.yaml", setting)
    ran = cli("check", "a.json")
    assert (ran.status, "name it with --config" in ran.err) == (2, True)


def test_one_that_is_named_may_leave(repo, write, cli):
    write("repo/.policyengine.yaml", "rules: [../outside]")
    assert "reject[never]" in cli("check", "a.json", "--config", ".policyengine.yaml").out


def test_the_file_itself_may_not_be_a_link_to_outside(repo, cli):
    os.symlink("../outside/kustomization.yaml", ".policyengine.yaml")
    assert "outside the repository" in cli("check", "a.json").err


def test_either_extension_is_found_but_not_both(repo, write, cli):
    write("repo/.policyengine.yml", f"rules: [{write('repo/r.policy', RULE)[5:]}]")
    assert cli("check", "a.json").status == 1
    write("repo/.policyengine.yaml", "{}")
    assert "only one can be used" in cli("check", "a.json").err


def test_a_linked_folder_of_rules_works_or_is_an_error(repo, write, cli):
    write("repo/rules/own.policy", "")
    write("repo/shared/r.policy", RULE)
    os.symlink("../shared", "rules/shared")
    os.symlink("../rules", "shared/circle")
    assert cli("check", "a.json", "--rules", "rules").out.count("reject[never]") == 1
    os.symlink("../../outside", "rules/far")
    assert "leaves the repository" in cli("check", "a.json", "--rules", "rules").err


@pytest.mark.parametrize(
    ("content", "status"),
    [(f"# Why.\r{RULE}\r".encode(), 1), (RULE.encode("utf-16"), 1), (b"\n# caf\xe9", 2)],
)
def test_a_rule_file_is_never_misread(repo, cli, content, status):
    with open("r.policy", "wb") as file:
        file.write(content)
    ran = cli("check", "a.json", "--rules", "r.policy")
    assert ran.status == status
    assert status == 1 or "r.policy:2" in ran.err


@pytest.fixture
def kustomize(repo, write, monkeypatch):
    """A stand-in that fetches nothing, and leaves a sign that it ran."""
    write("bin/kustomize", "#!/bin/sh\n: > ran\n")
    os.chmod("../bin/kustomize", 0o755)
    monkeypatch.setenv("PATH", os.path.abspath("../bin"), os.pathsep)
    write("repo/.policyengine.yaml", "kustomize: [prod]")
    write("repo/prod/kustomization.yaml", "resources: [../base]")


URL = "https://host.invalid/a"
PLUGIN = f"{{apiVersion: builtin, kind: PatchTransformer, path: {URL}}}"


@pytest.mark.parametrize(
    "entry",
    [
        f"resources: [{URL}]",
        f"Resources: [{URL}]",
        "bases: [GitHub.com/a/b]",
        "components: ['me@host.invalid:a/b']",
        "resources: ['file:///elsewhere/a']",
        f"patches: [{{path: {URL}}}]",
        f"configMapGenerator: [{{name: a, files: [key={URL}]}}]",
        f"openapi: {{path: {URL}}}",
        f"transformers: ['{PLUGIN}']",
        "transformers: [plugins/p.yaml]",
        "transformers: [plugins]",
    ],
)
def test_a_found_configuration_fetches_nothing(kustomize, write, cli, entry):
    write("repo/base/kustomization.yaml", f"namePrefix: a\n{entry}")
    write("repo/base/plugins/kustomization.yaml", "resources: [p.yaml]")
    write("repo/base/plugins/p.yaml", PLUGIN)
    ran = cli("check")
    assert (ran.status, os.path.exists("ran")) == (2, False)
    assert "base/kustomization.yaml:2" in ran.err and "--kustomize prod" in ran.err
    assert "1 admitted" in ran.out


@pytest.mark.parametrize("named", [("--config", ".policyengine.yaml"), ("--kustomize", "prod/")])
def test_what_the_user_names_may_fetch(kustomize, write, cli, named):
    write("repo/base/kustomization.yaml", f"resources: [{URL}]")
    assert (cli("check", ".", *named).status, os.path.exists("ran")) == (0, True)


def test_a_url_that_is_only_data_is_no_fetch(kustomize, write, cli):
    literal = f"configMapGenerator: [{{name: a, literals: [url={URL}]}}]"
    write("repo/base/kustomization.yaml", f"resources: [a@1.yaml]\n{literal}")
    write("repo/base/a@1.yaml", pod())
    assert (cli("check").status, os.path.exists("ran")) == (0, True)
