import os
from pathlib import Path

import pytest

from tests.objects import container, pod

RULE = """
rule pull {
  for c in pod.containers
  when c.name == "app"
  require c.imagePullPolicy == "Always"
  else mutate "pull it" { set c.imagePullPolicy = "Always" }
}
"""


@pytest.fixture
def repo(write, program, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("kustomize")), os.pathsep)
    write(".git/HEAD", "")
    write("base/web.json", pod(container(), container("proxy")))
    write("base/kustomization.yaml", {"resources": ["web.json"]})
    write("dev/kustomization.yaml", {"resources": ["../base"], "namePrefix": "dev-"})
    rules = [write("own.policy", RULE)]
    write(".policyengine.yaml", {"rules": rules, "select": ["own"], "kustomize": ["dev", "prod"]})

    def patched(*containers):
        patches = [{"path": "patch.json"}]
        write("prod/patch.json", pod(*containers))
        write("prod/kustomization.yaml", {"resources": ["../base"], "patches": patches})
        return Path("base/web.json").read_text()

    return patched


def test_a_base_that_overlays_share_is_fixed_once(repo, cli):
    repo(container("proxy", image="proxy:2"))  # This moves `proxy` to the front.
    assert "+++ b/base/web.json" in cli("check", "--diff").out
    ran = cli("check", "--fix")
    assert (ran.status, ran.err) == (1, "fixed 1 object in 1 file\n")
    assert Path("base/web.json").read_text().count("Always") == 1
    assert cli("check").status == 0


def test_what_only_some_overlays_need_is_not_written_to_the_base(repo, cli):
    before = repo(container(imagePullPolicy="Always"))
    assert "cannot be fixed" in cli("check", "--fix").err
    assert Path("base/web.json").read_text() == before


def test_a_file_that_was_not_asked_for_is_left_alone(repo, cli):
    before = repo(container("proxy"))
    assert "cannot be fixed" in cli("check", "--fix", "dev").err
    assert Path("base/web.json").read_text() == before
