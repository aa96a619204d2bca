import pytest

from policyengine import Engine
from policyengine.model.pod_templates import KNOWN, roles_of
from tests.model.scheduler.clusters import node


def template(cpu="1", **metadata):
    app = {"name": "app", "image": "app:1", "resources": {"limits": {"cpu": cpu}}}
    return {"metadata": metadata, "spec": {"containers": [app]}}


def custom(key, spec):
    kind, _, group = key.partition(".")
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "w"}, "spec": spec}


T = {"template": template()}
RAY = {
    "headGroupSpec": T,
    "workerGroupSpecs": [
        {"groupName": "raised", "minReplicas": 2, "numOfHosts": 4, **T},
        {"groupName": "capped", "replicas": 9, "maxReplicas": 3, **T},
        {"groupName": "paused", "replicas": 9, "suspend": True, **T},
    ],
}
RAY_ROLES = {"head": 1, "raised": 8, "capped": 3, "paused": 0}
LWS = "LeaderWorkerSet.leaderworkerset.x-k8s.io"
GROUP = {"size": 4, "workerTemplate": template()}
JOBS = [
    {"name": "driver", "template": {"spec": T}},
    {
        "name": "rest",
        "replicas": 3,
        "template": {"spec": {"parallelism": 4, "completions": 2, **T}},
    },
]
TRAINING = {"Master": T, "Worker": {"replicas": 3, **T}}
CASES = [
    ("CloneSet.apps.kruise.io", {"replicas": 3, **T}, {"template": 3}),
    ("DeploymentConfig.apps.openshift.io", {"replicas": 2, **T}, {"template": 2}),
    ("DeploymentConfig.apps.openshift.io", T, {"template": 0}),
    ("DeploymentConfig.apps.openshift.io", {"replicas": 2, "test": True, **T}, {"template": 0}),
    ("JobSet.jobset.x-k8s.io", {"replicatedJobs": JOBS}, {"driver": 1, "rest": 6}),
    (LWS, {"replicas": 2, "leaderWorkerTemplate": GROUP}, {"worker": 8}),
    (
        LWS,
        {"replicas": 2, "leaderWorkerTemplate": GROUP | {"leaderTemplate": template()}},
        {"leader": 2, "worker": 6},
    ),
    ("RayCluster.ray.io", RAY, RAY_ROLES),
    ("RayService.ray.io", {"rayClusterConfig": RAY}, RAY_ROLES),
    ("RayJob.ray.io", {"rayClusterSpec": RAY}, RAY_ROLES),
    (
        "RayJob.ray.io",
        {"clusterSelector": {}, "submitterPodTemplate": template()},
        {"submitter": 1},
    ),
    ("PyTorchJob.kubeflow.org", {"pytorchReplicaSpecs": TRAINING}, {"master": 1, "worker": 3}),
    ("TFJob.kubeflow.org", {"tfReplicaSpecs": {"PS": T}}, {"ps": 1}),
    ("XGBoostJob.kubeflow.org", {"xgbReplicaSpecs": TRAINING}, {"master": 1, "worker": 3}),
    ("PaddleJob.kubeflow.org", {"paddleReplicaSpecs": TRAINING}, {"master": 1, "worker": 3}),
    ("JAXJob.kubeflow.org", {"jaxReplicaSpecs": {"Worker": T}}, {"worker": 1}),
    (
        "MPIJob.kubeflow.org",
        {"mpiReplicaSpecs": {"Launcher": T, "Worker": T}},
        {"launcher": 1, "worker": 0},
    ),
    ("Job.batch.volcano.sh", {"tasks": [{"name": "ps", "replicas": 2, **T}]}, {"ps": 2}),
    ("Service.serving.knative.dev", T, {"template": 1}),
    (
        "Service.serving.knative.dev",
        {"template": template(annotations={"autoscaling.knative.dev/minScale": "3"})},
        {"template": 3},
    ),
    (
        "ScaledJob.keda.sh",
        {"minReplicaCount": 2, "jobTargetRef": {"parallelism": 2, **T}},
        {"template": 4},
    ),
]


@pytest.mark.parametrize(("key", "spec", "counts"), CASES)
def test_each_role_makes_its_number_of_pods(key, spec, counts):
    workload = custom(key, spec)
    assert {r.name: r.replicas for r in roles_of(workload, workload["kind"], {})} == counts
    assert Engine().evaluate(workload).qos_class == "Burstable"


def test_every_row_has_a_case():
    assert {key for key, _, _ in CASES} == KNOWN.keys()


def test_rules_and_fixes_apply_to_each_role(engine_for):
    engine = engine_for("""
        rule labelled {
          require pod.labels["team"] exists else mutate "label" { set pod.labels["team"] = "ml" }
        }
        rule small {
          for c in pod.containers
          require (c.limits.cpu ?? 0) < 2 else reject "{pod.name} is big"
        }
    """)
    roles = {"Master": T, "Worker": {"replicas": 2, "template": template("4")}}
    result = engine.evaluate(custom("PyTorchJob.kubeflow.org", {"pytorchReplicaSpecs": roles}))
    assert [f.message for f in result.findings] == ["label", "label", "w-worker is big"]
    assert [(r.name, r.replicas) for r in result.roles] == [("master", 1), ("worker", 2)]
    patched = result.object["spec"]["pytorchReplicaSpecs"].values()
    assert [each["template"]["metadata"]["labels"] for each in patched] == [{"team": "ml"}] * 2
    assert len(result.patch) == 2


def test_a_users_row_has_groups_roles_lists_and_counts(write):
    row = [
        {"path": "spec.shards.*.pod", "nameFrom": "spec.shards.*.id", "count": ["spec.copies", 2]}
    ]
    engine = Engine(config=write("c.yaml", {"podTemplates": {"Store.example.com": row}}))
    spec = {"copies": 3, "shards": [{"id": name, "pod": template()} for name in "ab"]}
    roles = engine.evaluate(custom("Store.example.com", spec)).roles
    assert [(role.name, role.replicas) for role in roles] == [("a", 6), ("b", 6)]
    assert engine.evaluate(custom("Store.example.org", spec)).qos_class is None


def test_a_row_does_not_concern_a_built_in_kind_of_that_name(write):
    engine = Engine(config=write("c.yaml", {"podTemplates": {"Service": "spec.template"}}))
    service = custom("Service", {"ports": [{"port": 80}]}) | {"apiVersion": "v1"}
    assert engine.evaluate(service).findings == []


@pytest.mark.parametrize(("optional", "status"), [(False, 2), (True, 0)])
def test_a_path_at_which_nothing_lies_is_an_error(cli, write, optional, status):
    row = {"path": "spec.templte", "optional": optional}
    write(".policyengine.yaml", {"podTemplates": {"CloneSet": row}})
    ran = cli("check", write("a.json", custom("CloneSet.apps.kruise.io", T)))
    assert (ran.status, "`spec.templte` must be a pod template" in ran.err) == (
        status,
        not optional,
    )


@pytest.mark.parametrize(
    ("scaled", "most", "pods"), [(True, 3, 7), (False, 3, 3), (True, 2**31 - 1, 3), (True, None, 3)]
)
def test_at_max_ray_grows_if_it_is_autoscaled_and_bounded(scaled, most, pods):
    group = {"groupName": "g", "replicas": 1, "maxReplicas": most, "numOfHosts": 2, **T}
    spec = {"enableInTreeAutoscaling": scaled, "headGroupSpec": T, "workerGroupSpecs": [group]}
    engine, ray = Engine(nodes=[node("a", cpu=16)]), custom("RayCluster.ray.io", spec)
    assert len(engine.place([ray]).arrivals) == 3
    assert len(engine.place([ray], at_max=True).arrivals) == pods


def test_knative_and_keda_have_a_most_too():
    knative = {"template": template(annotations={"autoscaling.knative.dev/max-scale": "5"})}
    for key, spec, most in [
        ("Service.serving.knative.dev", knative, 5),
        ("ScaledJob.keda.sh", {"jobTargetRef": T}, 100),
        ("ScaledJob.keda.sh", {"jobTargetRef": T, "maxReplicaCount": 4}, 4),
    ]:
        (role,) = roles_of(custom(key, spec), key.partition(".")[0], {})
        assert (role.replicas, role.most) == (1, most)


@pytest.mark.parametrize(("triggered", "decision"), [("app", "admit"), ("other", "reject")])
def test_a_trigger_fills_in_a_deployment_configs_blank_image(triggered, decision):
    triggers = [{"type": "ImageChange", "imageChangeParams": {"containerNames": [triggered]}}]
    blank = {"spec": {"containers": [{"name": "app", "image": " "}]}}
    item = custom("DeploymentConfig.apps.openshift.io", {"triggers": triggers, "template": blank})
    assert Engine().evaluate(item).decision == decision
