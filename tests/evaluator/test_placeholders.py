import json
import random

import pytest
import yaml

from policyengine import Engine

PRIVILEGED = """
rule no-privileged {
  for c in pod.containers
  require c.securityContext.privileged != true else reject "{pod.name} is privileged"
}
"""


def pod(metadata="name: a", container="", spec=""):
    return f"""
        apiVersion: v1
        kind: Pod
        metadata: {{{metadata}}}
        spec: {{containers: [{{name: a, image: "a:1", {container}}}], {spec}}}
    """


@pytest.fixture
def judge(write):
    def run(manifest, rules=PRIVILEGED, path="app"):
        write("app/a.yaml", manifest)
        report = Engine([write("own.policy", rules)]).check(path)
        assert not report.errors and not report.skipped
        return report.results[-1]

    return run


def rejections(result):
    return [(each.rule, each.message) for each in result.findings if each.outcome == "reject"]


def unknown(result):
    return {each.rule for each in result.not_evaluated if "placeholder" in each.reason}


def test_a_placeholder_exempts_only_itself(judge):
    text = pod('name: "${APP}-db", namespace: "${NS}"', "securityContext: {privileged: true}")
    result = judge(text)
    assert rejections(result) == [("no-privileged", "${APP}-db is privileged")]
    assert (result.name, result.namespace, result.findings[0].line) == ("${APP}-db", "${NS}", 4)
    reasons = [each.reason for each in result.not_evaluated if each.rule == "unknown-field"]
    assert reasons == [f"`metadata.{key}` holds a placeholder" for key in ("name", "namespace")]


def test_in_a_named_file_it_is_a_fault(judge):
    assert judge(pod('name: a, namespace: "${NS}"'), path="app/a.yaml").decision == "reject"


def test_a_drivers_own_variable_is_no_placeholder(judge):
    csi = 'csi: {driver: x.example.com, volumeAttributes: {namespace: "${pod.namespace}"}}'
    result = judge(
        pod("name: a", "securityContext: {privileged: true}", f"volumes: [{{name: s, {csi}}}]")
    )
    assert (len(rejections(result)), unknown(result)) == (1, set())


def test_a_rule_about_the_placeholder_is_not_evaluated(judge):
    rules = """
        rule team { require pod.labels["team"] == "web" else reject "wrong team" }
        rule single { require pod.qos == Guaranteed else reject "not guaranteed" }
    """
    sizes = 'resources: {requests: {cpu: "${CPU}"}, limits: {cpu: 1, memory: 1Gi}}'
    result = judge(pod('name: a, labels: {team: "$TEAM"}', sizes), rules)
    assert (rejections(result), result.qos_class) == ([], None)
    assert {"team", "single"} <= unknown(result)


@pytest.mark.parametrize(("image", "rejected"), [("${REG}/a:1", False), ("b.io/a:${TAG}", True)])
def test_an_image_is_judged_as_far_as_it_is_written(judge, image, rejected):
    rule = (
        'rule r { for c in pod.containers require starts_with(c.image, "a.io/") else reject "no" }'
    )
    assert bool(rejections(judge(pod().replace("a:1", image), rule))) == rejected


def test_a_misspelt_key_is_wrong_whatever_it_holds(judge):
    result = judge(pod(spec='hostNetwrk: "${HOST}", hostPID: "${PID}"'))
    assert [each.path for each in result.findings if each.outcome == "reject"] == [
        "/spec/hostNetwrk"
    ]


def test_no_stand_in_is_written_into_a_patch(judge):
    rules = """
        rule home { require pod.labels["home"] exists else mutate "home" { set pod.labels["home"] = pod.namespace ?? "" } }
        rule own { require pod.labels["own"] exists else mutate "own" { set pod.labels["own"] = "us" } }
    """  # noqa: E501
    result = judge(pod('name: a, namespace: "${NS}"'), rules)
    assert result.object["metadata"] == {"name": "a", "namespace": "${NS}", "labels": {"own": "us"}}
    assert [each.rule for each in result.findings if each.outcome == "mutate"] == ["own"]
    assert "home" in unknown(result)


def test_what_is_put_first_replaces_nothing(judge):
    rule = """rule setup {
      require any(c.name == "setup" for c in pod.init_containers)
      else mutate "needs it" { prepend {name: "setup", image: "s:1"} to pod.spec.initContainers }
    }"""
    result = judge(pod('name: "${APP}"', spec='initContainers: [{name: own, image: "a:1"}]'), rule)
    assert [each["name"] for each in result.object["spec"]["initContainers"]] == ["setup", "own"]


def test_fix_keeps_the_placeholder(write, cli):
    write("app/a.yaml", pod('name: a, namespace: "${NS}"'))
    rule = 'rule a { require pod.labels["a"] exists else mutate "a" { set pod.labels["a"] = "b" } }'
    assert cli("check", "app", "--fix", "--rules", write("own.policy", rule)).status != 2
    with open("app/a.yaml") as file:
        fixed = yaml.safe_load(file)["metadata"]
    assert fixed == {"name": "a", "namespace": "${NS}", "labels": {"a": "b"}}


def test_context_in_the_same_unknown_namespace_raises_no_false_alarm(judge, write):
    limits = {"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}
    metadata = {"name": "l", "namespace": "${NS}"}
    write(
        "app/0.json",
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": limits},
    )
    rule = 'rule r { for c in pod.containers require c.limits.memory exists else reject "no" }'
    assert rejections(judge(pod('name: a, namespace: "${NS}"'), rule)) == []
    assert rejections(judge(pod("name: a, namespace: b"), rule)) == [("r", "no")]


VALID = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  paused: false
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      dnsPolicy: ClusterFirst
      hostAliases: [{ip: 192.0.2.7, hostnames: [db]}]
      containers:
      - name: app
        image: app:1
        ports: [{containerPort: 80, protocol: TCP}, {containerPort: 81}]
        securityContext: {privileged: true, runAsUser: 5}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
        resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {cpu: 200m, memory: 1Gi}}
      volumes: [{name: tmp, emptyDir: {sizeLimit: 1Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: LoadBalancer
  loadBalancerSourceRanges: [192.0.2.0/24]
  externalTrafficPolicy: Local
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 80, nodePort: 30080}]
---
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {key: aGk=}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: web}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""


def test_any_value_may_be_a_placeholder_and_the_rest_is_still_judged(write):
    rng, engine = random.Random(3), Engine([write("own.policy", PRIVILEGED)])

    def blanked(value, chosen, key=None):
        if isinstance(value, dict):
            return {name: blanked(item, chosen, name) for name, item in value.items()}
        if isinstance(value, list):
            return [blanked(item, chosen, key) for item in value]
        # As in a real template, one variable gives one value, wherever it is used.
        name = "V" + json.dumps(value).encode().hex()
        blank = chosen.setdefault(name, rng.random() < 0.3)
        return (
            f"${{{name}}}" if blank and key not in ("apiVersion", "kind", "privileged") else value
        )

    for _ in range(25):
        text = yaml.safe_dump_all(blanked(list(yaml.safe_load_all(VALID)), {}))
        write("app/a.yaml", text)
        report = engine.check("app")
        found = [rule for result in report.results for rule, _ in rejections(result)]
        assert (found, len(report.results), report.errors) == (["no-privileged"], 4, []), text


def test_a_key_may_be_one_too(judge):
    result = judge(pod('name: a, annotations: {"${ROLE/#arn/a.io/role": "arn}"}'))
    assert (rejections(result), "unknown-field" in unknown(result)) == ([], True)
