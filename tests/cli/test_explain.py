import json

from tests.objects import pod, sized


def test_the_story_on_each_node(cli, root):
    ran = cli("explain", root / "examples/topology/odd-cpus-on-whole-cores", "--format", "json")
    eleven, twelve = ran.json["results"]
    assert ran.status == 1
    assert [node["verdict"] for each in (eleven, twelve) for node in each["nodes"]] == [
        "refused",
        "admitted",
    ]
    assert "SMTAlignmentError" in eleven["nodes"][0]["because"][0]
    assert twelve["oomScoreAdj"] == {"app": [-997]}


def test_a_burstable_oom_score_needs_a_node(cli, root):
    given = json.dumps(pod(sized(requests={"memory": "16Gi"})))
    assert "from 3 to 999" in cli("explain", "-", stdin=given).out
    node = root / "examples/topology/nic-on-the-busy-side/node.yaml"
    assert "OOM score of `app`: 750" in cli("explain", "-", "--nodes", node, stdin=given).out


def test_a_pod_that_cannot_be_modelled_gets_its_findings(cli):
    ran = cli("explain", "-", stdin=json.dumps(pod(sized(limits={"memory": "1GB"}))))
    assert ran.status == 1
    assert "reject[quantity-invalid]" in ran.out


def test_a_name_may_be_a_placeholder(cli, write):
    write("app/a.json", pod(sized()) | {"metadata": {"name": "${APP}"}})
    ran = cli("explain", "app", "--format", "json")
    assert (ran.status, ran.json["results"][0]["name"]) == (0, "${APP}")
