"""`objects`, `all_objects` and `selects`."""

import json
import random

import pytest

from policyengine.facts import others


def thing(kind, name, namespace=None, version="v1", labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def deployment(name, namespace=None, labels=None, **spec):
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app"}]}}
    return thing("Deployment", name, namespace, "apps/v1", spec={"template": template, **spec})


def budget(name, namespace=None, **spec):
    return thing("PodDisruptionBudget", name, namespace, "policy/v1", spec=spec)


def ingress(name, namespace, *hosts):
    rules = [{"host": host} for host in hosts]
    return thing("Ingress", name, namespace, "networking.k8s.io/v1", spec={"rules": rules})


@pytest.fixture
def check(engine_for, write):
    def run(rule, *objects):
        file = write("in.yaml", "".join(f"---\n{json.dumps(each)}\n" for each in objects))
        report = engine_for(rule).check(file)
        assert not report.errors
        return [(each.name, finding) for each in report.results for finding in each.findings]

    return run


@pytest.fixture
def said(check):
    return lambda *arguments: [(name, found.message) for name, found in check(*arguments)]


def test_objects_are_the_others_of_the_namespace_and_those_of_none(said):
    rule = """rule r on ConfigMap {
      note "{[o.metadata.name for o in objects(Any)]} of {count(all_objects(Any))}"
    }"""
    assert said(
        rule,
        thing("ConfigMap", "a"),
        thing("Service", "b", "default"),
        thing("ConfigMap", "c", "shop"),
        thing("Namespace", "shop"),
    ) == [("a", "b, shop of 3"), ("c", "shop of 3")]


def test_a_group_tells_kinds_of_one_name_apart(said):
    rule = """rule r on ConfigMap {
      note "{[s.metadata.name for s in objects(Service)]}"
      note "{[s.spec.size ?? 0 for s in objects(Service.serving.k-native.dev untyped)]}"
    }"""
    theirs = thing("Service", "theirs", version="serving.k-native.dev/v1", spec={"size": 3})
    found = said(rule, thing("ConfigMap", "a"), thing("Service", "ours"), theirs)
    assert found == [("a", "ours"), ("a", "3")]


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"app": "web"}}, True),
        ({"matchLabels": {"app": "db"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]}, True),
    ],
)
def test_a_label_selector(said, selector, selected):
    rule = 'rule r { for b in objects(PodDisruptionBudget) note "{selects(b.spec.selector, pod)}" }'
    found = said(rule, deployment("web", labels={"app": "web"}), budget("b", selector=selector))
    assert found == [("web", str(selected).lower())]


def test_a_service_reaches_the_pods_of_other_workloads(said):
    rule = """rule r on Service {
      note "{[w.pod.replicas for w in objects(Workload) when selects(object.spec.selector, w.pod)]}"
    }"""
    assert said(
        rule,
        deployment("web", labels={"app": "web"}, replicas=3),
        thing("Service", "web", spec={"selector": {"app": "web"}}),
        thing("Service", "empty", spec={"selector": {}}),
    ) == [("web", "3"), ("empty", "none")]


TAKEN = """rule r on Ingress {
  for route in object.spec.rules
  when route.host exists
  require not any(theirs.host == route.host
    for other in all_objects(Ingress), theirs in other.spec.rules)
  else reject "taken"
}"""


def test_a_finding_says_where_the_other_object_is_written(check):
    objects = ingress("a", "x", "a.com"), ingress("b", "y", "b.com", "a.com")
    (_, first), _ = check(TAKEN, *objects)
    assert first.path == "/spec/rules/0/host"
    assert 'theirs.host is "a.com" (in Ingress y/b, in.yaml:4)' in first.because
    (_, first), _ = check(TAKEN.replace('"taken"', '"taken" because "mine"'), *objects)
    assert first.because == ("mine", "Ingress y/b is at in.yaml:4")


@pytest.mark.parametrize(
    "steps",
    [
        "require count(objects(PodDisruptionBudget)) == 0 else",
        "let names = [b.metadata.name for b in objects(Any) when b.kind != kind] "
        "require count(names) == 0 else",
        "for at, b in objects(PodDisruptionBudget) require b.spec.minAvailable == at else",
        "require any(selects(b.spec.selector, pod) for b in objects(PodDisruptionBudget)) else",
    ],
)
def test_any_way_of_reading_another_object_says_where_it_is(check, steps):
    objects = deployment("web"), budget("b", selector={"matchLabels": {"a": "b"}})
    ((_, finding),) = check(f'rule r {{ {steps} note "" }}', *objects)
    assert any("PodDisruptionBudget b" in each and "in.yaml:4" in each for each in finding.because)


@pytest.mark.parametrize("kinds", ["Secret", "Secret untyped", "Any untyped"])
def test_another_secret_stays_confidential(check, kinds):
    rule = f"""rule r on ConfigMap {{
      for s in objects({kinds})
      require s.stringData["key"] == "other"
      else reject "{{s.metadata.name}} {{s.stringData["key"]}} {{s}} {{objects({kinds})}}"
    }}"""
    secret = thing("Secret", "token", stringData={"key": "hunter2"})
    ((_, finding),) = check(rule, thing("ConfigMap", "a"), secret)
    assert finding.message == "token (hidden) (hidden) (hidden)"
    assert "hunter2" not in repr(finding)


def test_a_misshapen_other_object_is_named_as_the_cause(engine_for, write):
    broken = thing("Ingress", "b", version="networking.k8s.io/v1", spec={"rules": 5})
    write("in/a.json", ingress("a", None, "a.com"))
    write("in/b.json", broken)
    error = engine_for(TAKEN).check("in").errors[0]
    assert "it reads Ingress b at in/b.json:1, which is not valid" in error.message


def test_each_pod_of_a_workload_is_reached(said):
    def role(name):
        return {"template": deployment("", labels={"role": name})["spec"]["template"]}

    spec = {"headGroupSpec": role("head"), "workerGroupSpecs": [role("worker")]}
    rule = 'rule r on Service { note "{[w.pod.labels["role"] for w in objects(Workload)]}" }'
    ray = thing("RayCluster", "ray", version="ray.io/v1", spec=spec)
    assert said(rule, ray, thing("Service", "s")) == [("s", "head, worker")]


def crd(group, kind):
    schema = {"properties": {"spec": {"properties": {"ports": {"type": "string"}}}}}
    versions = [{"name": "v1", "served": True, "schema": {"openAPIV3Schema": schema}}]
    spec = {"group": group, "names": {"kind": kind}, "versions": versions}
    return thing("CustomResourceDefinition", kind, version="apiextensions.k8s.io/v1", spec=spec)


def test_a_crd_of_another_group_does_not_make_a_kind_cluster_wide(said):
    wide = crd("other.example.com", "Issuer")
    wide["spec"]["scope"] = "Cluster"
    rule = 'rule r on ConfigMap { note "{count(objects(Issuer untyped))}" }'
    issuer = thing("Issuer", "i", "shop", "example.com/v1")
    found = said(rule, wide, issuer, thing("ConfigMap", "a", "shop"), thing("ConfigMap", "b"))
    assert found == [("a", "1"), ("b", "0")]


def test_a_crd_takes_no_name_from_the_language_or_the_built_in_rules(engine_for, write):
    context = [crd("kueue.x-k8s.io", "Workload"), crd("example.com", "Service")]
    engine = engine_for('rule r { note "{count(objects(Workload))}" }', context=context)
    write("in/a.json", deployment("a"))
    write("in/b.json", deployment("b"))
    assert [f.message for each in engine.check("in").results for f in each.findings] == ["1", "1"]


JOINS = [
    TAKEN,
    """rule r on Ingress {
      for other in all_objects(Ingress), mine in object.spec.rules
      let hosts = [lower(each.host) for each in other.spec.rules when each.host exists]
      require mine.host not in hosts else note "{other.metadata.name}"
    }""",
    """rule r {
      let budgets = objects(PodDisruptionBudget)
      note "{[b.metadata.name for b in budgets when selects(b.spec.selector, pod)]}"
    }""",
    """rule r on PodDisruptionBudget {
      for w in objects(Workload)
      when selects(object.spec.selector, w.pod) { note "{w.pod.name}" }
    }""",
    """rule r {
      for w in all_objects(Deployment)
      when w.spec.replicas exists and w.spec.replicas + 1 == pod.replicas
      note "{w.metadata.name}"
    }""",
]


def crowd(size):
    dice = random.Random(size)

    def labels():
        return {key: f"v{dice.randrange(size // 4)}" for key in dice.sample("abc", 2)}

    for n in range(size):
        expression = {"key": "a", "operator": dice.choice(["In", "NotIn"]), "values": ["v1", "v2"]}
        selectors = [None, {}, {"matchLabels": labels()}, {"matchExpressions": [expression]}]
        yield deployment(f"d{n}", labels=labels(), replicas=dice.choice([None, n % 7]))
        yield budget(f"b{n}", selector=dice.choice(selectors))
        yield ingress(f"i{n}", f"n{n % 3}", None, f"h{dice.randrange(size)}")


@pytest.mark.parametrize("rule", JOINS)
def test_an_index_changes_no_finding(check, monkeypatch, rule):
    indexed = check(rule, *crowd(16))
    monkeypatch.setattr(others, "_WORTH_AN_INDEX", 1000)
    assert indexed == check(rule, *crowd(16)) != []


@pytest.mark.parametrize("rule", JOINS[:4])
def test_a_join_does_not_go_through_every_object(check, monkeypatch, rule):
    monkeypatch.setattr("policyengine.language.runtime.operations.MAX_STEPS", 20)
    objects = [
        each
        for n in range(40)
        for each in (
            deployment(f"d{n}", labels={"all": "same", "app": f"a{n}"}),
            budget(f"b{n}", selector={"matchLabels": {"all": "same", "app": f"a{n}"}}),
            ingress(f"i{n}", None, f"h{n // 2}"),
        )
    ]
    assert len(check(rule, *objects)) == 40
