"""action.yml, and the pipelines in docs/reference/ci.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from check_jsonschema.builtin_schemas import get_builtin_schema
from pre_commit.clientlib import load_config, load_manifest

from tests.reports.ci.site import pod, repository


@pytest.fixture(scope="module")
def action(root):
    return yaml.safe_load((root / "action.yml").read_text())


@pytest.fixture
def check(action, program, write, tmp_path_factory):
    """Runs the last step as the runner would, with this environment for the one it installs."""
    repository(write)
    temporary = tmp_path_factory.mktemp("runner")
    (temporary / "policyengine").mkdir()
    (temporary / "policyengine/bin").symlink_to(Path(sys.executable).parent)
    step = action["runs"]["steps"][-1]

    def run(inputs):
        given = {name: each["default"] for name, each in action["inputs"].items()}
        given |= {"since": "", **inputs}
        names = {key: re.search(r"inputs\.(\S+)", text)[1] for key, text in step["env"].items()}
        environment = os.environ | {key: given[name] for key, name in names.items()}
        return subprocess.run(
            [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            env=environment | {"RUNNER_TEMP": str(temporary), "GITHUB_STEP_SUMMARY": "summary.md"},
            capture_output=True,
            text=True,
        )

    return run


def snippet(root, file):
    return re.search(
        rf"```yaml\n(# {re.escape(file)}\n.*?)```",
        (root / "docs/reference/ci.md").read_text(),
        re.S,
    )[1]


def test_the_action_fits_its_schema_and_writes_no_input_into_a_script(action):
    jsonschema.validate(action, get_builtin_schema("vendor.github-actions"))
    assert not [step for step in action["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_action_annotates_writes_sarif_and_fails(check, write):
    names = write("my app/a.yaml", pod(tier="db")), write("-$(touch ran).yaml", pod(tier="db"))
    args = "--rules site.policy\n--select  site\n"
    ran = check({"paths": "\n".join(names) + "\n", "args": args, "sarif-file": "out.sarif"})
    assert ran.returncode == 1, ran.stderr
    assert all(f"file={name},line=6" in ran.stdout for name in names)
    assert len(json.loads(Path("out.sarif").read_text())["runs"][0]["results"]) == 2
    assert not os.path.exists("ran")


def test_on_a_pull_request_only_new_findings_fail(check, write, program, monkeypatch, tmp_path):
    def git(*words):
        command = [program("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.check_output(command, text=True).strip()

    git("init", "-q")
    commits = []
    for name, tier in ("old", "db"), ("new", "web"):
        write(f"{name}.yaml", pod(name, tier))
        git("add", ".")
        git("commit", "-qm", name)
        commits.append(git("rev-parse", "HEAD"))
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "clone")
    monkeypatch.chdir("clone")
    inputs = {"args": "--rules site.policy --select site", "since": commits[0]}
    ran = check(inputs | {"sarif-file": "out.sarif"})
    assert (ran.returncode, "::" in ran.stdout) == (0, False), ran.stderr
    assert len(json.loads(Path("out.sarif").read_text())["runs"][0]["results"]) == 1
    write("clone/new.yaml", pod("new", "db"))
    ran = check(inputs | {"summary": "true"})
    assert (ran.returncode, ran.stdout.count("::error")) == (1, 1)
    assert "`new.yaml:6:11`" in Path("summary.md").read_text()
    ran = check(inputs | {"since": "0" * 40})
    assert (ran.returncode, ran.stdout.count("::error"), "::warning" in ran.stdout) == (1, 2, True)


@pytest.mark.parametrize(("wanted", "results"), [("false", 0), ("true", 1)])
def test_code_scanning_gets_no_excepted_finding_unasked(check, write, wanted, results):
    exceptions = [{"rules": ["only-web"], "reason": "r"}]
    write(
        ".policyengine.yaml",
        {"rules": ["site.policy"], "select": ["site"], "exceptions": exceptions},
    )
    write("a.yaml", pod(tier="db"))
    assert check({"sarif-file": "out.sarif", "sarif-suppressions": wanted}).returncode == 0
    assert len(json.loads(Path("out.sarif").read_text())["runs"][0]["results"]) == results


def test_the_action_needs_no_inputs(check, write):
    write("a.yaml", pod())
    ran = check({})
    assert ran.returncode == 0, ran.stderr
    assert "1 admitted" in ran.stdout


def test_the_documented_workflow_fits_its_schema_and_the_action(root, action):
    # To PyYAML, an unquoted `on` is true.
    workflow = yaml.safe_load(
        snippet(root, ".github/workflows/policy.yml").replace("\non:", '\n"on":')
    )
    jsonschema.validate(workflow, get_builtin_schema("vendor.github-workflows"))
    (step,) = (s for s in workflow["jobs"]["policy"]["steps"] if "policyengine" in s["uses"])
    assert step["with"].keys() <= action["inputs"].keys()


def test_the_documented_gitlab_job_fits_its_schema(root):
    job = yaml.safe_load(snippet(root, ".gitlab-ci.yml"))
    jsonschema.validate(job, get_builtin_schema("vendor.gitlab-ci"))


def test_the_documented_hooks_exist(root, write):
    config = load_config(write("config.yaml", snippet(root, ".pre-commit-config.yaml")))
    published = {hook["id"] for hook in load_manifest(str(root / ".pre-commit-hooks.yaml"))}
    assert {hook["id"] for hook in config["repos"][0]["hooks"]} <= published
