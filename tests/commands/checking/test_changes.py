import os

import pytest

from policyengine import Engine
from tests.commands.repository import commit, decisions, git, limits, wanting

SMALL = 'rule small { for c in pod.containers require (c.limits.cpu ?? 0) < 2 else reject "big" }'


@pytest.fixture
def since(cli, write):
    git("init", "--quiet")
    write(".policyengine.yaml", {"rules": [write("own.policy", SMALL)]})
    return lambda *more: cli("check", "--format", "json", "--since", "HEAD", *more)


def rejected(ran):
    return [file for file, decision in decisions(ran).items() if decision == "reject"]


def test_only_new_findings_are_reported(since, write):
    write("old.json", wanting(2, "old"))
    write("grown.json", wanting(1, "grown"))
    write("moved.json", wanting(2, "moved"))
    commit()
    write("grown.json", wanting(2, "grown"))
    write("untracked.json", wanting(2, "untracked"))
    git("mv", "moved.json", "elsewhere.json")
    assert rejected(since()) == ["grown.json", "untracked.json"]


def test_a_change_to_one_file_can_give_another_a_new_finding(since, write):
    write("a/web.json", wanting(1))
    commit()
    write("a/limits.json", limits("500m"))
    assert rejected(since()) == ["a/web.json"]
    commit()
    assert since().status == 0


def test_a_rendering_is_compared_with_the_revisions(since, write, program, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("helm")), os.pathsep)
    write("base/old.json", wanting(2, "old"))
    write("base/web.json", wanting(1))
    write("base/kustomization.yaml", {"resources": ["old.json", "web.json"]})
    write("chart/Chart.yaml", {"apiVersion": "v2", "name": "chart", "version": "1.0.0"})
    write("chart/templates/pod.yaml", wanting(2, "charted"))
    helm = [{"chart": "chart", "values": [write("envs/prod.yaml", "a: b")]}]
    write(".policyengine.yaml", {"rules": ["own.policy"], "kustomize": ["base"], "helm": helm})
    commit()
    assert since().status == 0
    write("base/web.json", wanting(2))
    assert [r["name"] for r in since().json["results"] if r["decision"] == "reject"] == ["web"]


@pytest.mark.parametrize("name", ["nowhere", "--output=x"])
def test_an_unknown_revision_is_an_error(since, cli, write, name):
    ran = cli("check", write("a.json", wanting(1)), f"--since={name}")
    assert (ran.status, f"a revision `{name}`" in ran.err) == (2, True)


def test_an_object_is_an_update_of_its_namesake_in_the_same_scope(since, write):
    def frozen(value, **labels):
        metadata = {"name": "settings", "labels": labels}
        header = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
        return header | {"immutable": True, "data": {"env": value}}

    for env in "prod", "test":
        write(f"{env}/a.json", frozen(env))
    commit()
    write("prod/a.json", frozen("prod", touched="yes"))
    write("test/a.json", frozen("prod"))
    write("new/a.json", frozen("new"))
    assert rejected(since()) == ["test/a.json"]
    assert [Engine().check("new", was=frozen(was)).exit_status for was in ("new", "old")] == [0, 1]


LIMITED = """
rule limited on Pod {
  require any(true for each in objects(LimitRange)) else reject "no limits"
}
"""


@pytest.fixture
def hook(cli, write):
    git("init", "--quiet")
    write(".policyengine.yaml", {"rules": [write("own.policy", LIMITED)]})
    write("a/web.json", wanting(1))
    write("a/limits.json", limits())
    write("a/other.json", wanting(1, "other"))
    write("b/broken.json", wanting(1, "broken"))
    write("b/other.json", wanting(1, "other"))
    commit()
    return lambda *more: cli(
        "check", "--skip-non-manifests", "--deletions", "--format", "json", *more
    )


def test_the_hook_reports_what_a_deletion_breaks(hook):
    assert hook() == (0, "", "")
    git("rm", "--quiet", "a/other.json", "b/other.json")
    assert hook().status == 0
    git("rm", "--quiet", "a/limits.json")
    assert rejected(hook()) == ["a/web.json"]


@pytest.mark.parametrize(("to", "broken"), [("a/new.json", 0), ("b/limits.json", 2)])
def test_a_move_breaks_only_the_scope_that_it_leaves(hook, to, broken):
    git("mv", "a/limits.json", to)
    assert len(rejected(hook(to))) == broken


def test_a_deletion_reaches_the_rest_of_its_cluster(hook, write):
    clusters = [{"name": "prod", "paths": ["a/", "b/"]}]
    write(".policyengine.yaml", {"rules": ["own.policy"], "clusters": clusters})
    git("rm", "--quiet", "-r", "a")
    assert rejected(hook()) == ["b/broken.json", "b/other.json"]


def test_a_deleted_base_is_reported_where_it_is_listed(hook, write):
    write("a/kustomization.yaml", "resources: [web.json]")
    write("prod/kustomization.yaml", "resources: [../a, never-there.yaml]")
    commit()
    git("rm", "--quiet", "-r", "a")
    (error,) = hook().json["errors"]
    assert (error["file"], "`../a`" in error["message"]) == ("prod/kustomization.yaml", True)
