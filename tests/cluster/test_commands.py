import subprocess
import sys

import pytest
import yaml

import policyengine
from policyengine.cluster import resources
from policyengine.engine.dry_run import DryRunEngine
from policyengine.engine.live import surrounded
from tests.cluster.site import GUARANTEED, deployment
from tests.model.dra import builders as devices
from tools.recorders import cases, manifests
from tools.recorders.manifests import manifest

MESHED = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {mesh: "WISH"}}
      template:
        metadata: {labels: {mesh: "WISH"}}
        spec:
          containers:
            - name: app
              image: app:1
              resources:
                limits: {cpu: 1, memory: 1Gi}
"""
RULES = """
    rule guaranteed {
      require pod.qos == Guaranteed
      else reject "{pod.name} is {pod.qos}"
    }
    rule small {
      for c in pod.containers
      require (c.requests.cpu ?? 0) < 50m
      else warn "{c.name} is large"
    }
    rule lean-neighbours {
      for other in pods
      when other != pod
      require count(other.containers) == 1
      else note "{other.name} has a sidecar"
    }
    rule has-team {
      require pod.labels["team"] exists
      else mutate "no team" { set pod.labels["team"] = "shop" }
    }
"""
LIMITS = manifests.limit_range([{"type": "Container", "max": {"cpu": "500m"}}])


@pytest.fixture
def live(cli, site, namespace, write):
    write("own.policy", RULES)
    return lambda *words, user=site.admin: cli(*words, "--kubeconfig", user, "-n", namespace)


@pytest.fixture
def dry_run(live, mesh):
    return lambda *words, **who: live("check", "--dry-run=server", "--format=json", *words, **who)


@pytest.fixture
def node(site):
    """Its kubelet cannot be asked, since these tests' users lack `nodes/proxy`."""
    size = {"cpu": "4", "memory": "8Gi", "pods": "110"}
    site.create(manifest("v1", "Node", "edge", status={"capacity": size, "allocatable": size}))
    yield "edge"
    site.api.delete(f"{resources.NODES.path()}/edge").require()


def findings(ran, index=0):
    return {each["message"]: each for each in ran.json["results"][index]["findings"]}


def test_rules_see_the_injected_sidecar_and_point_into_the_file(cli, dry_run, write):
    path = write("web.yaml", MESHED.replace("WISH", "on"))
    own = ("--rules=own.policy", "--select=guaranteed,small", path)
    assert cli("check", *own).status == 0
    ran = dry_run(*own)
    assert ran.status == 1
    (result,) = ran.json["results"]
    assert result["resources"]["proxy"] == {"requests": {"cpu": "100m"}}
    found = findings(ran)
    assert found.keys() == {"web is Burstable", "proxy is large", "app is large"}
    assert found["app is large"]["path"].startswith("/spec/template/spec/containers/0/resources")
    assert "containers" not in found["proxy is large"]["path"]
    assert "set by the cluster" in found["proxy is large"]["because"][0]


def test_what_a_webhook_adds_is_no_fault_of_the_manifest(dry_run, write):
    ran = dry_run("--select=apiserver", write("web.yaml", MESHED.replace("WISH", "on")))
    assert (ran.status, findings(ran)) == (0, {})


def test_comparisons_see_stored_pods_too(dry_run, write):
    paths = write("a.json", deployment("plain")), write("b.yaml", MESHED.replace("WISH", "on"))
    ran = dry_run("--rules=own.policy", "--select=lean-neighbours", *paths)
    assert (list(findings(ran, 0)), list(findings(ran, 1))) == (["web has a sidecar"], [])


def test_a_fix_writes_nothing_of_the_clusters_into_the_file(dry_run, write, tmp_path):
    path = write("web.yaml", MESHED.replace("WISH", "on"))
    expected = yaml.safe_load((tmp_path / path).read_text())
    expected["spec"]["template"]["metadata"]["labels"]["team"] = "shop"
    dry_run("--rules=own.policy", "--select=has-team", "--fix", path)
    assert yaml.safe_load((tmp_path / path).read_text()) == expected


def test_a_refusal_rejects_in_the_servers_words_at_the_field(dry_run, write):
    path = write("web.yaml", MESHED.replace("WISH", "deny"))
    (message,) = findings(ran := dry_run("--select=apiserver", path))
    assert ran.status == 1
    assert message.endswith("denied the request: no room in the mesh")
    path = write("bad.json", deployment(hostname="Not A Host"))
    (finding,) = findings(dry_run("--select=qos", path)).values()
    assert (finding["rule"], finding["path"]) == ("server-dry-run", "/spec/template/spec/hostname")


def test_a_refusal_can_be_ignored_or_excepted(dry_run, write):
    path = write("web.json", denied := deployment(labels={"mesh": "deny"}))
    assert (dry_run(path).status, dry_run("--ignore=server-dry-run", path).status) == (1, 0)
    denied["metadata"]["annotations"] = {"except.policyengine/server-dry-run": "mesh is full"}
    assert dry_run(write("web.json", denied)).status == 1
    write(".policyengine.yaml", {"exceptions": [{"rules": ["server-dry-run"], "reason": "full"}]})
    assert dry_run(path).status == 0


def test_every_object_is_tried(dry_run, write):
    items = [
        manifest("v1", "ConfigMap", "sound"),
        manifest("v1", "Service", "web", spec={"ports": [{"port": 70000}]}),
        manifest("example.com/v1", "Widget", "unserved"),
        manifest("v1", "Secret", "s", type="kubernetes.io/tls", stringData={"a": "hunter2"}),
    ]
    listing = write("all.json", {"apiVersion": "v1", "kind": "List", "items": items})
    ran = dry_run("--select=server-dry-run", listing)
    assert [each["decision"] for each in ran.json["results"]] == ["admit", *["reject"] * 3]
    assert "/spec/ports/0/port" in [each["path"] for each in findings(ran, 1).values()]
    assert list(findings(ran, 2)) == [
        "the cluster refuses it: it serves no Widget in example.com/v1"
    ]
    assert "hunter2" not in ran.out + ran.err


def test_what_waits_for_a_namespace_among_the_inputs_is_not_evaluated(dry_run, write):
    workload = deployment()
    workload["metadata"]["namespace"] = "coming"
    assert dry_run(write("web.json", workload)).status == 2
    ran = dry_run("web.json", write("namespace.json", manifest("v1", "Namespace", "coming")))
    assert ran.status == 0
    assert "lacks a Namespace that is among the inputs" in ran.out


def test_a_warning_points_at_its_field(dry_run, write):
    volume = {"name": "old", "gitRepo": {"repository": "a"}}
    found = findings(
        dry_run("--select=server-dry-run", write("web.json", deployment(volumes=[volume])))
    ).values()
    (finding,) = (each for each in found if each["rule"] == "server-dry-run")
    assert finding["outcome"] == "warn"
    assert finding["path"] == "/spec/template/spec/volumes/0/gitRepo"


def test_a_lost_cluster_is_asked_once_and_ends_the_run(cli, scripted, write):
    asked = []
    kubeconfig = scripted(lambda path, _: asked.append(path) or (401, {}, {}))
    paths = write("a.json", deployment("a")), write("b.json", deployment("b"))
    ran = cli(
        "check", "--dry-run=server", "--kube-version=1.34", "--kubeconfig", kubeconfig, *paths
    )
    assert (ran.status, len(asked)) == (2, 1)
    assert ran.err.count("did not accept your credentials") == 1


def test_a_pod_that_could_not_be_tried_is_never_admitted(site, dry_run, write):
    ran = dry_run(write("web.json", deployment()), user=site.user(("create", "deployments")))
    assert (ran.status, ran.json["summary"]["admit"]) == (2, 0)
    assert "permission to `create` `pods`" in ran.err


def test_a_dry_run_agrees_with_the_recorded_verdicts(dry_run, write, root):
    recorded = cases.read((root / "tests/cases/pods.jsonl").read_text().splitlines())
    sample = [c for c in recorded if not c["objects"] and "viaApply" not in c["expected"]][:120]
    listing = {"apiVersion": "v1", "kind": "List", "items": [case["pod"] for case in sample]}
    results = dry_run("--select=apiserver", write("pods.json", listing)).json["results"]
    admitted = [result["decision"] == "admit" for result in results]
    assert admitted == [case["expected"]["accepted"] for case in sample]


def test_classes_that_only_the_cluster_knows_raise_no_finding(site, dry_run, write):
    site.create(manifests.priority_class("dry", 7))
    site.create(manifests.runtime_class("dry", {"cpu": "1"}))
    workload = deployment(priorityClassName="dry", runtimeClassName="dry")
    ran = dry_run("--select=apiserver", write("web.json", workload))
    assert (ran.status, findings(ran)) == (0, {})


def test_files_are_checked_in_the_clusters_context(site, namespace, live, cli, write):
    site.create(LIMITS, namespace)
    path = write("web.json", deployment())
    ran = live("check", "--cluster", "--format=json", "--select=apiserver", path)
    assert [each["rule"] for each in findings(ran).values()] == ["limitrange-violation"]

    snapshot = live("snapshot")
    assert (snapshot.status, snapshot.err) == (0, "")
    write("context.yaml", snapshot.out)
    workload = deployment()
    workload["metadata"]["namespace"] = namespace
    assert (
        "limitrange-violation" in cli("check", "--context=context.yaml", write(path, workload)).out
    )


def test_a_partial_snapshot_fails(site, live):
    ran = live("snapshot", user=site.user(("list", "priorityclasses")))
    assert ran.status == 2
    assert "system-node-critical" in ran.out
    assert "permission to `list` `limitranges`" in ran.err


@pytest.mark.parametrize("format", ["text", "json", "sarif", "junit", "github", "gitlab"])
def test_running_workloads_are_checked(site, namespace, live, format):
    site.create(deployment("sound"), namespace)
    site.create(deployment("loose", {"requests": {"cpu": "1"}}), namespace)
    ran = live(
        "check", "--cluster", "--rules=own.policy", "--select=guaranteed", "--format", format
    )
    assert ran.status == 1
    assert "loose is Burstable" in ran.out
    assert "sound is" not in ran.out


def test_a_running_workload_cannot_be_fixed(site, namespace, live):
    site.create(deployment(), namespace)
    ran = live("check", "--cluster", "--rules=own.policy", "--fix")
    assert ran.status == 2
    assert "name the files" in ran.err


def test_what_the_server_adds_to_an_object_raises_no_finding(site, namespace, live):
    site.create(deployment(), namespace)
    site.create(manifests.pod([manifests.container("app", GUARANTEED)]), namespace)
    ran = live("check", "--cluster", "--format=json")
    assert (ran.status, findings(ran, 0), findings(ran, 1)) == (0, {}, {})


def test_nodes_become_profiles(site, live, node):
    ran = live("nodes", "--cluster", user=site.user(("list", "*")))
    profile = yaml.safe_load(ran.out)
    assert (ran.status, profile["kind"], profile["metadata"]["name"]) == (0, "NodeProfile", node)
    assert "permission to `get` `nodes/proxy`" in ran.err


def test_running_pods_are_ranked_by_their_metrics(site, namespace, live, node):
    site.define(resources.POD_METRICS)
    for name, used in ("modest", "10Mi"), ("greedy", "900Mi"), ("middling", "300Mi"):
        app = manifests.container("app", {"requests": {"memory": "100Mi"}})
        site.create(manifests.pod([app], name, nodeName=node), namespace)
        containers = [{"name": "app", "usage": {"memory": used}}]
        metrics = manifest("metrics.k8s.io/v1beta1", "PodMetrics", name, containers=containers)
        site.create(metrics, namespace, "pods")
    ran = live("evict", "--cluster", "--format=json", user=site.user(("list", "*")))
    assert [each["pod"] for each in ran.json["ranking"]] == ["greedy", "middling", "modest"]


def test_nothing_is_written_even_by_a_user_who_may(site, namespace, live, dry_run, write):
    site.create(deployment("running"), namespace)
    site.create(manifests.pod([manifests.container("app")]), namespace)
    user, before = site.user(("*", "*")), site.stored(f"/registry/pods/{namespace}")["kvs"]
    paths = write("web.yaml", MESHED.replace("WISH", "on")), write("limits.json", LIMITS)
    dry_run("--rules=own.policy", "--fix", *paths, user=user)
    live("check", "--cluster", "--dry-run=server", "--rules=own.policy", user=user)
    for command in ("evict", "--cluster"), ("nodes", "--cluster"), ("snapshot",):
        live(*command, user=user)
    requests = site.requests_of(user)
    assert {verb for verb, _ in requests} == {"get", "list", "create", "patch"}
    assert all("?dryRun=All" in uri for verb, uri in requests if verb in ("create", "patch"))
    assert site.stored(f"/registry/pods/{namespace}")["kvs"] == before


def test_the_library_does_what_the_command_does(site, namespace, mesh, write):
    site.create(manifests.limit_range([{"type": "Container", "default": {"cpu": "2"}}]), namespace)
    site.await_admission(namespace, lambda reply: reply.body["spec"]["containers"][0]["resources"])
    cluster = policyengine.Cluster(site.admin, namespace=namespace)
    config = surrounded(policyengine.Engine().config, cluster, on_gap=pytest.fail)
    workload = deployment(resources=None, labels={"mesh": "on"})
    assert [config.settings.has_all(kind) for kind in ("Namespace", "Service")] == [True, False]
    assert policyengine.Engine(config=config).evaluate(workload).resources.keys() == {"app"}
    (result,) = DryRunEngine(cluster, config).check(write("web.json", workload)).results
    assert result.resources["proxy"]["limits"] == result.resources["app"]["limits"] == {"cpu": "2"}


def test_an_option_of_the_cluster_is_not_ignored_offline(cli, write):
    ran = cli("check", "-n", "shop", write("web.json", deployment()))
    assert ran.status == 2
    assert "add `--cluster`" in ran.err


def test_an_offline_check_loads_no_client(write):
    script = (
        "import sys; from policyengine.cli.main import main; main(['check', sys.argv[1]]);"
        "print([m for m in sys.modules if m.startswith(('urllib3', 'policyengine.cluster'))])"
    )
    command = [sys.executable, "-c", script, write("web.json", deployment())]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "[]"


def test_what_we_and_the_cluster_both_warn_of_is_said_once(dry_run, write):
    old = deployment(
        volumes=[{"name": "old", "gitRepo": {"repository": "a"}}],
        nodeSelector={"beta.kubernetes.io/os": "linux"},
    )
    template = old["spec"]["template"]
    template["metadata"]["annotations"] = {
        "seccomp.security.alpha.kubernetes.io/pod": "runtime/default",
        "container.apparmor.security.beta.kubernetes.io/app": "runtime/default",
    }
    template["spec"]["containers"][0]["env"] = [{"name": "A"}, {"name": "A"}]
    paths = write("a.json", old), write("b.json", manifest("v1", "Endpoints", "web"))

    def rules(selection):
        results = dry_run("--select", selection, *paths).json["results"]
        return [finding["rule"] for each in results for finding in each["findings"]]

    assert rules("server-dry-run") == ["server-dry-run"] * 6
    assert len(both := rules("apiserver")) == 6
    assert both.count("server-dry-run") == 1  # The stored pod has the field for AppArmor.


def test_devices_that_other_pods_hold_are_not_free(site, namespace, node, cli, write):
    held = devices.claim("held", devices.request(), node=node, devices=["gpu-0"], users=["db-0"])
    held["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": "own"}
    api = f"/apis/{devices.API}"
    claim = f"{api}/namespaces/{namespace}/resourceclaims/held"
    site.create(devices.device_class())
    published = site.create(devices.resource_slice(node, "p"))["metadata"]["name"]
    site.api.replace(
        f"{claim}/status", site.create(held, namespace) | {"status": held["status"]}
    ).require()

    def rules(name):
        objects = devices.claiming(name, 1, devices.request(), tolerations=[{"operator": "Exists"}])
        for each in objects:
            each["metadata"]["namespace"] = namespace
        path = write("in.json", {"apiVersion": "v1", "kind": "List", "items": objects})
        ran = cli("check", path, "--cluster", "--kubeconfig", site.admin, "--format=json")
        return [each["rule"] for each in findings(ran, 1).values()]

    try:
        assert rules("web") == ["replicas-pending"]
        assert "replicas-pending" not in rules("db")
        assert "kind: ResourceClaim\n" not in cli("snapshot", "--kubeconfig", site.admin).out
    finally:
        for path in (
            claim,
            f"{api}/resourceslices/{published}",
            f"{api}/deviceclasses/{devices.GPU}",
        ):
            site.api.delete(path).require()
