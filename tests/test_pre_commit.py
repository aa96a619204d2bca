"""Real commits, with hooks that pre-commit installs from a copy of this work tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HOOKS = ("policyengine", "policyengine-fix", "policyengine-test", "policyengine-fmt")
INSTALLED = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml")
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: app
  labels:
    tier: %s
spec:
  containers:
  - {name: app, image: "app:1", resources: {limits: {cpu: 1, memory: 1Gi}}}
"""
RULES = """\
rule tier {
  require pod.labels["tier"] != "db"
  else reject "no databases here"

  require pod.labels["tier"] != "www"
  else mutate "call it web" { set pod.labels["tier"] = "web" }
}
"""


class Repository:
    def __init__(self, path, environment):
        self.path = path
        self._environment = environment
        self.run("git", "init", "--quiet").check_returncode()

    def run(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=self.path, env=self._environment, text=True, **pipes)

    def commit(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(content)
        self.run("git", "add", "--all")
        return self.run("git", "commit", "--message", "Change")


@pytest.fixture(scope="session")
def environment(tmp_path_factory, program):
    program("git")
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for role in "AUTHOR", "COMMITTER":
        kept |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
    home = tmp_path_factory.mktemp("pre-commit")
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "PRE_COMMIT_HOME": str(home)}


@pytest.fixture(scope="session")
def source(tmp_path_factory, root, environment):
    path = tmp_path_factory.mktemp("source")
    for name in "policyengine", "rules", "schemas":
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(root / name, path / name, symlinks=True, ignore=ignore)
    repository = Repository(path, environment)
    repository.commit({name: (root / name).read_text() for name in INSTALLED}).check_returncode()
    return path, repository.run("git", "rev-parse", "HEAD").stdout.strip()


@pytest.fixture
def using(tmp_path, source, environment):
    def make(*hooks):
        repository = Repository(tmp_path, environment)
        listed = ", ".join(f"{{id: {hook}}}" for hook in hooks)
        config = f"repos:\n- {{repo: '{source[0]}', rev: '{source[1]}', hooks: [{listed}]}}\n"
        files = {".pre-commit-config.yaml": config, ".policyengine.yaml": "rules: [policies]\n"}
        repository.commit(files | {"policies/site.policy": RULES}).check_returncode()
        repository.run(sys.executable, "-m", "pre_commit", "install").check_returncode()
        return repository

    return make


def test_a_rejected_manifest_stops_the_commit_until_it_is_mended(using):
    repository = using("policyengine, args: [--select, site]")
    refused = repository.commit({"deploy/app.yaml": POD % "db", "--select=qos.yaml": POD % "db"})
    assert refused.returncode == 1
    assert "deploy/app.yaml:6:11" in refused.stdout, refused.stdout
    assert "--select=qos.yaml:6:11" in refused.stdout
    mended = repository.commit({"deploy/app.yaml": POD % "web", "--select=qos.yaml": POD % "web"})
    assert mended.returncode == 0, mended.stdout


def test_a_commit_that_only_deletes_is_checked_too(using):
    repository = using("policyengine", "policyengine-deletions")
    files = {"app/web.yaml": POD % "web", "app/kustomization.yaml": "resources: [web.yaml]\n"}
    assert repository.commit(files).returncode == 0
    Path(repository.path, "app/web.yaml").unlink()
    ran = repository.commit({})
    assert (ran.returncode, "app/kustomization.yaml:1" in ran.stdout) == (1, True), ran.stdout


def test_a_change_to_a_named_template_reaches_the_hook(using):
    ran = using("policyengine").commit({"chart/templates/_helpers.tpl": "{{/* */}}\n"})
    assert ran.returncode == 0 and "Skipped" not in ran.stdout, ran.stdout


def test_a_commit_without_manifests_passes_quietly(using):
    ran = using(*HOOKS).commit(
        {
            "chart/values.yaml": "replicas: 2\n",
            "chart/templates/pod.yaml": 'kind: Pod\n{{- include "pod" . }}\n',
            ".github/workflows/ci.yml": "on: push\njobs: {}\n",
            "package.json": '{"name": "app"}\n',
        }
    )
    assert ran.returncode == 0, ran.stdout
    verdicts = [line[-6:] for line in ran.stdout.splitlines()[:4]]
    assert verdicts == ["Passed", "Passed", "kipped", "kipped"]


def test_the_fix_hook_edits_the_file_and_the_next_commit_passes(using):
    repository = using("policyengine-fix")
    assert "files were modified" in repository.commit({"-app.yaml": POD % "www"}).stdout
    assert Path(repository.path, "-app.yaml").read_text() == POD % "web"
    assert repository.commit({}).returncode == 0


def test_rule_files_are_formatted_and_all_their_tests_run(using):
    repository = using("policyengine-fmt", "policyengine-test")
    test = 'test "no db" {\n  given "db.yaml"\n  expect reject tier\n}\n'
    ran = repository.commit({"-tests.policy": test.replace("  ", ""), "db.yaml": POD % "db"})
    assert "reformatted" in ran.stdout, ran.stdout
    assert Path(repository.path, "-tests.policy").read_text() == test
    assert repository.commit({}).returncode == 0
    ran = repository.commit({"policies/site.policy": RULES.replace('"db"', '"cache"')})
    assert ran.returncode == 1
    assert "no db" in ran.stdout
