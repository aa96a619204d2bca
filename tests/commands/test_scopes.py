"""A file has one verdict, however it is reached."""

import os
import random

import pytest

from policyengine import Engine, Error
from policyengine.evaluator import batches
from policyengine.evaluator.scoping import members
from tests.commands.repository import commit, decisions, git, limits, wanting

HOOK = "--skip-non-manifests"
PAIRED = """
    rule paired {
      when pod.labels["needs"] exists
      require any(other.name == (pod.labels["needs"] ?? "") for other in pods)
      else reject "alone"
    }
"""


@pytest.fixture
def check(cli, write):
    git("init", "--quiet")
    return lambda *arguments: cli("check", "--format", "json", *arguments)


@pytest.mark.parametrize("how", [["."], [".", "a/web.json"], ["a/web.json"], [HOOK, "a/web.json"]])
def test_naming_a_file_keeps_it_in_its_directory(check, write, how):
    write("a/limits.json", limits())
    write("a/web.json", wanting(2))
    assert decisions(check(*how))["a/web.json"] == "reject"


def test_naming_a_file_chooses_what_is_reported(check, write):
    write("a/broken.yaml", "apiVersion: v1\nkind: [")
    write("a/other.json", {**wanting(1, "other"), "spec": {}})
    ran = check(write("a/web.json", wanting(1)))
    assert (ran.status, decisions(ran), ran.json["errors"]) == (0, {"a/web.json": "admit"}, [])


def test_named_files_see_each_other_but_not_in_the_hook(check, write):
    named = write("a/limits.json", limits()), write("b/web.json", wanting(2))
    assert [check(*named).status, check(HOOK, *named).status, check(".").status] == [1, 0, 0]


def test_a_rule_on_pods_sees_the_directory_in_the_hook(check, write):
    write("a/db.json", wanting(1, "db"))
    web = write("a/web.json", wanting(1, needs="db"))
    assert check(HOOK, web, "--rules", write("own.policy", PAIRED)).status == 0
    os.remove("a/db.json")
    assert check(HOOK, web, "--rules", "own.policy").status == 1


def test_the_hook_reports_what_a_changed_file_breaks_and_nothing_else(check, write):
    write("a/web.json", wanting(2))
    write("a/bad.json", {**wanting(1, "bad"), "spec": {}})
    assert decisions(check(HOOK, write("a/limits.json", limits()))) == {
        "a/limits.json": "admit",
        "a/web.json": "reject",
    }
    assert check(HOOK, write("a/limits.json", limits("2"))).status == 0


def test_the_hook_reports_what_a_changed_file_no_longer_supplies(check, write):
    write("a/db.json", wanting(1, "db"))
    write("a/web.json", wanting(1, needs="db"))
    write("a/worker.json", wanting(1, "worker", needs="queue"))
    commit()
    ran = check(HOOK, write("a/db.json", wanting(1, "sql")), "--rules", write("o.policy", PAIRED))
    assert decisions(ran) == {"a/db.json": "admit", "a/web.json": "reject"}


def test_eviction_concerns_the_whole_run(check, write):
    write("db/db.json", wanting(1, "db", tier="db"))
    write("batch/job.json", wanting(1, "job", tier="batch"))
    write("top.txt", "db 1m 2000Mi\njob 1m 10Mi")
    tiers = {"protected": "tier=db", "expendable": "tier=batch"}
    write(".policyengine.yaml", {"parameters": {"eviction": tiers}, "usage": ["top.txt"]})
    assert decisions(check("."))["db/db.json"] == "reject"


@pytest.fixture
def clusters(write):
    write("clusters/prod/limits.json", limits("4"))
    write("clusters/test/limits.json", limits("1"))
    write("apps/web/shared/web.json", wanting(2))
    write("apps/web/prod/big.json", wanting(8, "big"))
    write("loose.json", wanting(8, "loose"))
    entries = [
        {"name": "prod", "paths": ["clusters/prod/", "apps/*/prod/", "shared/"]},
        {"name": "test", "paths": ["clusters/test/", "shared/"]},
    ]
    write(".policyengine.yaml", {"clusters": entries})
    return entries


def verdicts(ran):
    pods = (each for each in ran.json["results"] if each["kind"] == "Pod")
    return {(each.get("cluster"), each["name"]): each["decision"] for each in pods}


def test_a_cluster_is_one_scope_and_a_shared_file_is_judged_in_each(check, clusters):
    shared = {("prod", "web"): "admit", ("test", "web"): "reject"}
    assert verdicts(check()) == shared | {("prod", "big"): "reject", (None, "loose"): "admit"}
    assert verdicts(check("apps/web/shared")) == shared
    assert verdicts(check(HOOK, "apps/web/shared/web.json")) == shared
    assert verdicts(check("apps/web/shared", "--cluster-name", "prod")) == {
        ("prod", "web"): "admit"
    }


def test_a_cluster_has_settings_of_its_own_and_flags_win(check, clusters, write):
    clusters[1] |= {"select": ["strict"], "kubeVersion": "1.30"}
    write("own.policy", 'rule version on Pod { note "{kube_version}" }')
    write(".policyengine.yaml", {"clusters": clusters, "rules": ["own.policy"]})
    assert verdicts(check("apps/web/shared"))["test", "web"] == "admit"
    for flags, said in ((), ["34", "30"]), (("--kube-version", "1.33"), ["33", "33"]):
        results = check("apps/web/shared", "--select", "own", *flags).json["results"]
        assert [each["findings"][0]["message"] for each in results] == said


def test_usage_from_a_flag_replaces_a_clusters_own(check, clusters, write):
    for file, memory in ("own.txt", "1Mi"), ("flag.txt", "2Mi"):
        write(file, f"NAME  CPU(cores)  MEMORY(bytes)\nbig  1m  {memory}\n")
    write("own.policy", """rule used on Pod { note "{pod.total_usage.memory.peak}" }""")
    clusters[0] |= {"usage": ["own.txt"]}
    write(".policyengine.yaml", {"clusters": clusters, "rules": ["own.policy"]})
    for flags, said in ((), "1Mi"), (("--usage", "flag.txt"), "2Mi"):
        (result,) = check("apps/web/prod", "--select", "own", *flags).json["results"]
        assert result["findings"][0]["message"] == said


def test_other_commands_take_the_one_cluster_of_their_files(clusters):
    engine = Engine(config=".policyengine.yaml")
    assert engine.explain("apps/web/prod")[0].result.decision == "reject"
    with pytest.raises(Error, match="several clusters: prod and test"):
        engine.explain("apps/web/shared")
    chosen = Engine(config=".policyengine.yaml", cluster_name="test")
    assert chosen.explain("apps/web/shared")[0].result.decision == "reject"


def test_settings_that_match_nothing_are_reported(check, write):
    write("a/web.json", wanting(1, tier="web"))
    config = {
        "clusters": [{"name": "prod", "paths": ["a/", "b/"]}],
        "parameters": {"qos": {"guaranteed": ["tier=web", "tier=wbe"]}},
        "injectedContainers": [{"selector": "mesh=on", "container": {"name": "proxy"}}],
        "podTemplates": {"Clonset": "spec.template"},
    }
    write(".policyengine.yaml", config)
    said = [each["message"].split("`")[1] for each in check().json["warnings"]]
    assert sorted(said) == ["Clonset", "b/", "mesh=on", "tier=wbe"]
    assert "warnings" not in check("a/web.json").json


@pytest.mark.parametrize("how", [[], ["base"], ["base/web.json"], [HOOK, "base/web.json"]])
def test_a_base_is_judged_as_its_overlay_renders_it(check, write, program, monkeypatch, how):
    monkeypatch.setenv("PATH", os.path.dirname(program("kustomize")), os.pathsep)
    write("base/web.json", wanting(1))
    write("base/kustomization.yaml", {"resources": ["web.json"]})
    write("prod/kustomization.yaml", {"resources": ["../base"], "namespace": "shop"})
    write("own.policy", 'rule placed { require pod.namespace exists else reject "where?" }')
    write(".policyengine.yaml", {"kustomize": ["prod"], "rules": ["own.policy"]})
    assert decisions(check(*how)) == {"prod/kustomization.yaml (rendered)": "admit"}


@pytest.mark.parametrize("seed", range(6))
def test_no_way_of_naming_files_changes_a_verdict(check, write, monkeypatch, seed):
    dice = random.Random(seed)
    files = []
    for number in range(24):
        made = wanting(dice.randint(1, 3), f"p{number}", needs=f"p{dice.randrange(24)}")
        made = dice.choice([made, made, made, limits(str(dice.randint(1, 3)), name=f"l{number}")])
        files.append(write(f"{dice.choice(['', 'a/', 'a/b/', 'c/'])}{number}.json", made))
    joined = [{"name": "joined", "paths": ["a/b/", "c/"]}] if seed % 2 else []
    write(".policyengine.yaml", {"rules": [write("own.policy", PAIRED)], "clusters": joined})

    def said(result):
        return [(each["rule"], each["message"], each["line"]) for each in result["findings"]]

    def found(*arguments):
        results = check(*arguments).json["results"]
        return {os.path.relpath(r["file"]): (r["decision"], said(r)) for r in results}

    expected = found(".")
    assert {decision for decision, _ in expected.values()} == {"admit", "reject"}
    monkeypatch.setattr(batches, "_BYTES_PER_WORKER", 1)
    monkeypatch.setattr(batches, "_LARGEST_BATCH", 1000)
    monkeypatch.setattr(members, "KEPT_SIZE", kept := dice.choice([0, 1 << 19]))
    monkeypatch.setattr(batches, "KEPT_SIZE", kept)
    assert found(*dice.sample([".", "a", "c", "./a/b/"], 4), "--jobs", 3) == expected
    for file in dice.sample(files, 3):
        spelt = dice.choice([file, f"./{file}", os.path.abspath(file), f"a/../{file}"])
        assert found(spelt, "--jobs", dice.randint(1, 3)) == {file: expected[file]}
        assert found(*dice.sample([spelt, "."], 2), "--jobs", 1) == expected
    changed = dice.sample(files, 8)
    hooked = found(HOOK, *changed, "--jobs", dice.randint(1, 3))
    assert [hooked[file] for file in changed] == [expected[file] for file in changed]
