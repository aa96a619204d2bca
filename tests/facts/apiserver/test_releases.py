"""Kinds, fields and values by release, and against what real servers of several releases did."""

import json

import pytest

from policyengine import Engine
from policyengine.model.versions import NEWEST, OLDEST_SCHEMA, Version
from policyengine.schema import api_versions, registry, releases
from policyengine.schema.gated_fields import ROWS
from tests.objects import container, pod, sized
from tools.record_releases import CASES, objects

RECORDED = [json.loads(line) for line in CASES.with_suffix(".jsonl").read_text().splitlines()]
SERVERS = pytest.mark.parametrize(
    "server", RECORDED, ids=[each["kubeVersion"] + "+" * bool(each["gates"]) for each in RECORDED]
)


def findings(item, **options):
    (result,) = Engine(select="apiserver", **options).check([item]).results
    return result.findings


def named(api_version, kind, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, **fields}


@SERVERS
def test_each_field_is_kept_dropped_or_refused_as_by_the_server(server, write):
    settings = {
        "kubeVersion": server["kubeVersion"],
        "featureGates": dict.fromkeys(server["gates"], True),
    }
    engine, verdicts = Engine(select="apiserver", config=write("config.yaml", settings)), {}
    for name, item, _ in objects():
        (result,) = engine.check([item]).results
        dropping = [each for each in result.findings if "does not honour" in each.message]
        refusals = [f for f in result.findings if f.outcome == "reject" and f not in dropping]
        verdicts[name] = "refuses" if refusals else "drops" if dropping else "keeps"
    assert verdicts == server["verdicts"]


@SERVERS
def test_the_resources_are_the_servers(server):
    minor = Version().stating(server["kubeVersion"]).minor
    ours = [
        [name, kind, registry.plural(kind), registry.is_namespaced(kind)]
        for kind in api_versions.kinds()
        for name, served in api_versions.versions_of(kind).items()
        if served.by(minor) and api_versions.is_on_by_default(name, served) and kind != "Eviction"
    ]
    assert sorted(ours) == server["resources"]


def test_with_no_version_nothing_is_rejected_that_a_later_release_accepts():
    items = [item for _, item, _ in objects()]
    unstated = Engine(select="apiserver").check(items).results
    for minor in range(35, NEWEST + 1):
        stated = Engine(select="apiserver", kube_version=f"1.{minor}").check(items).results
        for item, then, now in zip(items, stated, unstated, strict=True):
            assert then.decision == "reject" or now.decision == "admit", item


def test_every_gated_row_names_a_field_that_some_release_has():
    names = {
        served.definition
        for k in api_versions.kinds()
        for served in api_versions.versions_of(k).values()
    }
    waiting, fields = [(name, m) for name in names - {None} for m in (25, 35, 37)], set()
    seen = set(waiting)
    for name, minor in waiting:
        for key, field in releases.definition(name, minor).get("properties", {}).items():
            fields.add(f"{name.rpartition('.')[2]}.{key}")
            inner = field.get("items", field).get("$ref", "").rpartition("/")[2], minor
            if inner[0] and inner not in seen:
                seen.add(inner)
                waiting.append(inner)
    assert {".".join(row.field.split(".")[:2]) for row in ROWS} <= fields


@pytest.mark.parametrize("minor", [OLDEST_SCHEMA, 30, NEWEST])
def test_every_kind_has_a_schema(minor):
    for kind in api_versions.kinds():
        for name, served in api_versions.versions_of(kind).items():
            if served.by(minor):
                assert "kind" in registry.schema_for(name, kind, minor)["properties"]


NEWER = [
    (35, pod(container(restartPolicy="Never"), restartPolicy="Never")),
    (35, pod(tolerations=[{"key": "sla", "operator": "Gt", "value": "900"}])),
    (35, pod(workloadRef={"name": "w", "podGroup": "g"})),
    (36, pod(schedulingGroup={"podGroupName": "g"})),
    (36, named("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", spec={})),
    (36, named("scheduling.k8s.io/v1alpha2", "Workload", spec={})),
    (37, pod(volumes=[{"name": "c", "emptyDir": {"mode": 0o750}}])),
    (37, pod(volumes=[{"name": "c", "secret": {"secretName": "s", "defaultUser": 1000}}])),
    (37, pod(container(readinessProbe={"grpc": {"port": 80, "mode": "TLS"}}))),
    (37, pod(evictionResponders=[{"name": "a.example.com/b", "priority": 5000}])),
    (37, named("certificates.k8s.io/v1", "ClusterTrustBundle", spec={})),
    (37, named("resource.k8s.io/v1", "DeviceTaintRule", spec={})),
]


@pytest.mark.parametrize(("minor", "item"), NEWER)
def test_a_newer_manifest_gets_a_warning_that_names_its_release(minor, item):
    (finding,) = findings(item)
    assert finding.outcome == "warn"
    assert f"Kubernetes 1.{minor}" in f"{finding.message} {finding.help}"


RULES = [{"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}]
RESTARTING = [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]


@pytest.mark.parametrize(
    ("minor", "item"),
    [
        (35, pod(container(restartPolicyRules=RULES))),
        (36, pod(initContainers=[container("init", resizePolicy=RESTARTING)])),
        (36, pod(hostAliases=[{"ip": "010.000.000.005", "hostnames": ["a"]}])),
    ],
)
def test_what_a_newer_release_refuses_is_rejected_from_that_release(minor, item):
    assert {each.outcome for each in findings(item)} == {"warn"}
    assert {each.outcome for each in findings(item, kube_version=f"1.{minor - 1}")} == {"warn"}
    assert [each.outcome for each in findings(item, kube_version=f"1.{minor}")] == ["reject"]


def test_a_device_class_can_be_asked_for_by_name():
    amounts = {"deviceclass.resource.kubernetes.io/gpu.example.com": 1}
    assert findings(pod(sized(requests=amounts, limits=amounts))) == []


@pytest.mark.parametrize(
    ("api_version", "kind", "minor"),
    [
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", 32),
        ("discovery.k8s.io/v1beta1", "EndpointSlice", 25),
        ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27),
        ("coordination.k8s.io/v1beta1", "Lease", 22),
    ],
)
def test_a_removed_version_is_a_warning_and_then_a_rejection(api_version, kind, minor):
    def said(**options):
        found = findings(named(api_version, kind), **options)
        return [(each.outcome, each.message) for each in found if "api-version" in each.rule]

    ending = f"{kind} from `{api_version}`"
    assert said() == [("reject", f"Kubernetes 1.{minor} removed {ending}")]
    before = said(kube_version=f"1.{minor - 1}")
    assert before == [("warn", f"Kubernetes 1.{minor} removes {ending}")]


@pytest.mark.parametrize(
    ("api_version", "kind", "meant"),
    [
        ("apps.k8s.io/v1", "Deployment", "apps/v1"),
        ("networking.k8.io/v1", "Ingress", "networking.k8s.io/v1"),
        ("app/v1", "Deploymnet", "apps/v1"),
        ("rbac.k8s.io/v1", "Role", "rbac.authorization.k8s.io/v1"),
        ("rbac.authorization.k8s/v1", "Role", "rbac.authorization.k8s.io/v1"),
        ("networking.k8s.io/v1beta1", "Ingres", "networking.k8s.io/v1"),
        ("autoscaling.k8s.io/v1", "HorizontalPodAutoscaler", "autoscaling/v2"),
    ],
)
def test_a_near_miss_is_rejected_in_a_directory_too(cli, write, api_version, kind, meant):
    write("a.yaml", named(api_version, kind, spec={}))
    ran = cli("check", ".")
    assert (ran.status, "kind-unknown" in ran.out, meant in ran.out) == (1, True, True)


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("apps.openshift.io/v1", "DeploymentConfig"),
        ("serving.knative.dev/v1", "Service"),
        ("apps.kruise.io/v1beta1", "StatefulSet"),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        ("gateway.networking.k8s.io/v1", "GatewayClass"),
        ("networking.x-k8s.io/v1alpha1", "Ingress"),
        ("cluster.k8s.io/v1alpha1", "MachineDeployment"),
        ("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy"),
        ("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass"),
    ],
)
def test_a_custom_kind_is_no_near_miss(api_version, kind):
    assert findings(named(api_version, kind, spec={})) == []


@pytest.mark.parametrize(("version", "nearest"), [("1.40", "1.37"), ("1.22", "1.25")])
def test_an_unknown_release_says_so(cli, write, version, nearest):
    ran = cli("check", write("pod.yaml", pod()), "--kube-version", version)
    assert ran.status == 0
    assert f"Kubernetes {version} are not known, so those of {nearest} were used" in ran.out


def test_an_unknown_kind_may_be_new_on_an_unknown_release():
    (finding,) = findings(named("apps/v1", "Wave"), kube_version="1.40")
    assert (finding.outcome, finding.rule) == ("warn", "release-unknown")


def test_a_version_knows_whether_it_was_stated():
    assert not Version().is_stated
    assert Version(gates={"A": True}).stating("v1.31.4-eks-2d5f260") == (31, {"A": True}, True, 4)
    assert Version().stating("1.34") == (34, {}, True, None)


LIMIT_RANGE = named(
    "v1",
    "LimitRange",
    spec={"limits": [{"type": "Container", "default": {"cpu": "500m", "memory": "256Mi"}}]},
)
WHOLE = {"cpu": "1", "memory": "1Gi"}


@pytest.mark.parametrize(
    ("items", "before", "after"),
    [
        ([pod(sized(limits=WHOLE), resources={"requests": {"cpu": 1}})], "Burstable", "Guaranteed"),
        ([LIMIT_RANGE, pod(resources={"limits": WHOLE})], "Guaranteed", "Burstable"),
    ],
)
def test_pod_level_defaults_change_the_class_both_ways_in_1_37(items, before, after):
    reports = (Engine(kube_version=version).check(items) for version in ("1.36", "1.37"))
    assert [report.results[-1].qos_class for report in reports] == [before, after]


def test_a_rule_can_name_the_fields_and_kinds_of_later_releases(engine_for):
    engine = engine_for("""
        rule no-gangs { require pod.spec.schedulingGroup missing else reject "no gangs" }
        rule fails on MutatingAdmissionPolicy {
          require object.spec.failurePolicy != "Ignore" else reject "it must fail"
        }
    """)
    policy = named("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy")
    items = [pod(schedulingGroup={}), pod(), policy | {"spec": {"failurePolicy": "Ignore"}}]
    assert [each.decision for each in engine.check(items).results] == ["reject", "admit", "reject"]


def test_a_version_that_is_removed_later_is_said_once_and_not_for_each_field():
    spec = {"priorityLevelConfiguration": {"name": "x"}}
    item = named("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", spec=spec)
    assert [each.rule for each in findings(item, kube_version="1.31")] == ["api-version-unstable"]
