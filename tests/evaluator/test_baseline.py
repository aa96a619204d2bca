"""A baseline, and `--since`, hide what was there and nothing else."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.objects import container, pod

RULES = """
    rule no-privileged {
      for c in pod.containers
      require c.securityContext.privileged != true else reject "{c.name} is privileged"
    }
    rule no-added-capabilities {
      for c in pod.containers, cap in c.securityContext.capabilities.add
      require cap == "NET_BIND_SERVICE" else reject "{c.name} adds {cap}"
    }
    rule own-network {
      when not refused
      require pod.spec.hostNetwork != true else reject "it is on the host's network"
    }
"""
NODE = {
    "apiVersion": "policyengine/v1",
    "kind": "NodeProfile",
    "spec": {"kubelet": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}},
}
ABOVE_LIMIT = container(resources={"requests": {"cpu": 2}, "limits": {"cpu": 1}})


@pytest.fixture(params=["baseline", "since"])
def after(request, cli, write, program):
    """Records the findings on one object, and gives a way to check others in its place."""

    def record(before, *arguments):
        check = ("check", "a.json", "--rules", write("own.policy", RULES), *arguments)
        write("a.json", deployed(before))
        if request.param == "baseline":
            assert cli(*check, "--write-baseline", "known.txt").status == 0
            flag = "--baseline=known.txt"
        else:
            for words in ["init", "-q"], ["add", "a.json"]:
                subprocess.run([program("git"), *words], check=True)
            flag = (
                "--since=" + subprocess.check_output([program("git"), "write-tree"]).decode()[:-1]
            )

        def again(now):
            write("a.json", deployed(now))
            return cli(*check, flag, "--format=json")

        unchanged = again(before)
        assert (unchanged.status, rules(unchanged), unchanged.err) == (0, [], "")
        return again

    return record


def deployed(bare):
    """Unlike a Pod's, a Deployment's fields may change."""
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": bare["spec"]}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return bare | {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}


def rules(ran):
    return [finding["rule"] for finding in ran.json["results"][0]["findings"]]


def adding(*capabilities, **more):
    return pod(container(securityContext={"capabilities": {"add": list(capabilities)}}) | more)


def test_another_value_in_the_same_field_is_new(after):
    again = after(adding("CHOWN", "KILL"))
    assert again(adding("KILL", "CHOWN", image="other:2")).status == 0
    (finding,) = again(adding("KILL", "SYS_ADMIN")).json["results"][0]["findings"]
    assert finding["message"].endswith("adds SYS_ADMIN")


def test_a_warning_does_not_cover_a_rejection(after, write):
    for name, cores in ("small", 8), ("big", 12):
        hardware = {"sockets": 2, "coresPerNumaNode": cores, "threadsPerCore": 1}
        spec = {
            "hardware": hardware | {"memoryPerNumaNode": "64Gi"},
            "kubelet": NODE["spec"]["kubelet"] | {"topologyManagerPolicy": "single-numa-node"},
        }
        write(f"nodes/{name}.json", NODE | {"metadata": {"name": name}, "spec": spec})

    def pinned(cpus):
        return pod(container(resources={"limits": {"cpu": cpus, "memory": "1Gi"}}))

    again = after(pinned(10), "--nodes=nodes")
    (known,) = again(pinned(10)).json["results"][0]["excepted"]
    ran = again(pinned(14))
    assert (known["outcome"], ran.status, rules(ran)) == ("warn", 1, [known["rule"]])


def test_a_known_refusal_switches_no_rule_off(after):
    again = after(pod(ABOVE_LIMIT))
    assert again(pod(ABOVE_LIMIT | {"image": "other:2"})).status == 0
    assert rules(again(pod(ABOVE_LIMIT, hostNetwork=True))) == ["own-network"]


def test_what_a_refusal_hid_is_recorded_with_it(after):
    ran = after(pod(ABOVE_LIMIT, hostNetwork=True))(pod(container(), hostNetwork=True))
    assert (ran.status, len(ran.json["results"][0]["excepted"])) == (0, 1)


def test_an_object_that_rules_cannot_read_is_known_only_while_it_is_unchanged(after):
    unreadable = container(resources={"limits": {"memory": "1GB"}})
    again = after(pod(unreadable))
    skipped = again(pod(unreadable)).json["results"][0]["notEvaluated"]
    assert any("limits.memory` is refused" in each["reason"] for each in skipped)
    ran = again(pod(unreadable | {"securityContext": {"privileged": True}}))
    assert (ran.status, rules(ran)) == (1, ["quantity-invalid", "no-privileged"])


@pytest.mark.parametrize("fault", [{"ports": "many"}, {"resources": []}, {"resources": "big"}])
def test_a_fault_of_any_shape_can_be_recorded(after, fault):
    again = after(pod(container() | fault))
    assert again(pod(container(securityContext={"privileged": True}) | fault)).status == 1


def test_a_refusal_in_a_version_1_baseline_switches_no_rule_off(cli, write):
    field = "/spec/containers/*/resources/limits/memory"
    entry = {"file": "a.json", "object": "Pod/web", "rule": "apiserver/quantity-invalid"}
    write("known.txt", {"version": 1, "findings": [entry | {"field": field, "count": 1}]})
    check = ("check", "a.json", "--rules", write("own.policy", RULES), "--baseline=known.txt")
    for privileged, found in (False, []), (True, ["no-privileged"]):
        unreadable = container(resources={"limits": {"memory": "1GB"}})
        write("a.json", pod(unreadable | {"securityContext": {"privileged": privileged}}))
        assert rules(cli(*check, "--format=json")) == found


def test_only_a_graver_outcome_is_new(cli, write):
    def check(outcome, flag):
        write(".policyengine.yaml", {"rules": ["own.policy"], "outcomes": {"own": outcome}})
        return cli("check", "a.json", flag, "known.txt", "--format=json")

    write("own.policy", RULES)
    write("a.json", adding("CHOWN"))
    check("warn", "--write-baseline")
    assert [len(rules(check(each, "--baseline"))) for each in ("note", "warn", "reject")] == [
        0,
        0,
        1,
    ]


def test_a_fix_makes_only_the_mutations_that_are_new(cli, write):
    rule = 'rule {0} {{ require pod.labels["{0}"] exists '
    rule += 'else mutate "x" {{ set pod.labels["{0}"] = "y" }} }}\n'
    check = ("check", write("a.json", pod()), "--rules=own.policy", "--select=own")
    write("own.policy", rule.format("old"))
    cli(*check, "--write-baseline=known.txt")
    assert cli(*check, "--baseline=known.txt", "--fix").status == 0
    write("own.policy", rule.format("old") + rule.format("new"))
    assert cli(*check, "--baseline=known.txt", "--fix").status == 1
    text = Path("a.json").read_text()
    assert ('"old"' in text, '"new"' in text) == (False, True)
    assert cli(*check, "--baseline=known.txt").status == 0


def test_a_secrets_value_does_not_shape_the_baseline(cli, write):
    write("own.policy", 'rule a on Secret { require object.stringData["a"] == "" else warn "x" }')
    written = set()
    for value in "hunter2", "hunter3":
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}
        write("s.json", secret | {"stringData": {"a": value}})
        assert "1 finding" in cli("check", "s.json", "--rules=own.policy", "--write-baseline=k").out
        written.add(Path("k").read_text())
    assert len(written) == 1


def test_the_findings_of_a_deleted_file_are_stale_in_a_run_on_a_directory(cli, write):
    write("own.policy", 'rule a { warn "x" }')
    check = ("check", "--rules=own.policy", "--select=own")
    gone, _ = write("a/pod.json", pod()), write("b/pod.json", pod())
    cli(*check, ".", "--write-baseline=known.txt")
    assert "did not occur" not in cli(*check, "b", "--baseline=known.txt")[2]
    Path(gone).unlink()
    assert "1 of its findings did not occur" in cli(*check, ".", "--baseline=known.txt")[2]


def test_a_rule_that_stumbles_on_a_known_refusal_is_not_evaluated(after):
    probed = {"ports": [{"name": 80, "containerPort": 80}]}
    before = pod(container(**probed, readinessProbe={"httpGet": {"port": "http"}}))
    [result] = after(before)(before).json["results"]
    assert "probe-port-missing" in [each["rule"] for each in result["notEvaluated"]]


def test_a_first_version_baseline_still_covers_a_limitrange(cli, write):
    limits = [{"type": "Container", "default": {"cpu": 2}, "max": {"cpu": 1}}]
    header = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a"}}
    write("a.json", header | {"spec": {"limits": limits}})
    entry = {"file": "a.json", "object": "LimitRange/a", "rule": "apiserver/limitrange-invalid"}
    entry |= {"field": "/spec/limits/*/default/cpu", "count": 1}
    write("known.txt", json.dumps({"version": 1, "findings": [entry]}))
    assert cli("check", "a.json").status == 1
    assert cli("check", "a.json", "--baseline", "known.txt").status == 0


def test_a_known_refusal_does_not_excuse_a_rule_that_lacks_its_context(cli, write):
    rule = 'rule r { when not refused require count(pod.eligible_nodes) > 0 else reject "none" }'
    check = ("check", write("a.json", pod(ABOVE_LIMIT)), "--rules", write("own.policy", rule))
    assert cli(*check, "--write-baseline=known.txt").status == 0
    status, _, errors = cli(*check, "--baseline=known.txt")
    assert (status, "no nodes were given" in errors) == (2, True)
