import datetime
from concurrent.futures import ThreadPoolExecutor

import pytest

import policyengine
from tests.objects import pod, sized


@pytest.fixture(scope="module")
def engine():
    return policyengine.Engine()


def test_every_exported_name_exists():
    assert [
        name for name in policyengine.__all__ if not callable(getattr(policyengine, name))
    ] == []


def test_manifests_that_are_read_keep_their_positions(engine, root):
    (manifest,) = policyengine.read(root / "examples" / "startup" / "too-low.yaml")
    result = engine.evaluate(manifest)
    assert (result.decision, result.findings[0].line) == ("reject", 12)
    assert result.object == manifest.data


def test_a_client_model_needs_no_kind(engine):
    from kubernetes import client

    resources = client.V1ResourceRequirements(requests={"cpu": "2"}, limits={"cpu": "1"})
    spec = client.V1PodSpec(
        containers=[client.V1Container(name="a", image="a:1", resources=resources)]
    )
    result = engine.evaluate(client.V1Pod(metadata=client.V1ObjectMeta(name="web"), spec=spec))
    assert [finding.rule for finding in result.findings] == ["request-above-limit"]


def test_a_client_model_of_any_built_in_kind_gets_its_version(engine):
    from kubernetes import client

    result = engine.evaluate(client.V1Role(metadata=client.V1ObjectMeta(name="reader")))
    assert (result.api_version, result.decision) == ("rbac.authorization.k8s.io/v1", "admit")


def test_a_date_from_another_yaml_loader_is_text(engine):
    given = pod(metadata={"labels": {"released": datetime.date(2024, 1, 15)}})
    assert engine.evaluate(given).decision == "admit"


def looped():
    given = pod()
    given["spec"]["self"] = given
    return given


@pytest.mark.parametrize(
    "given",
    [
        None,
        [],
        "pod.yaml",
        {},
        {"kind": "List", "items": [pod()]},
        looped(),
        pod(hostname=object()),
    ],
)
def test_what_is_no_object_is_an_error(engine, given):
    with pytest.raises(policyengine.Error):
        engine.evaluate(given)


def test_threads_share_an_engine():
    engine = policyengine.Engine()
    pods = [pod(sized(requests={"cpu": n % 4}, limits={"cpu": 2})) for n in range(400)]
    with ThreadPoolExecutor(8) as pool:
        decisions = [result.decision for result in pool.map(engine.evaluate, pods)]
    assert decisions == ["admit", "admit", "admit", "reject"] * 100


def test_only_documented_names_are_public(engine, root):
    manual = (root / "docs/reference/library.md").read_text(encoding="utf-8")
    public = [f"engine.{name}" for name in dir(engine) if not name.startswith("_")]
    assert [name for name in [*public, *policyengine.__all__] if f"`{name}" not in manual] == []


def test_every_exported_name_has_a_docstring_of_its_own():
    docs = {name: getattr(policyengine, name).__doc__ for name in policyengine.__all__}
    assert [name for name, doc in docs.items() if not doc or doc.startswith(f"{name}(")] == []


def client_pod(cpu):
    from kubernetes import client

    resources = client.V1ResourceRequirements(requests={"cpu": cpu}, limits={"cpu": "4"})
    app = client.V1Container(name="app", image="app:1", resources=resources)
    return client.V1Pod(
        metadata=client.V1ObjectMeta(name="web"), spec=client.V1PodSpec(containers=[app])
    )


def dict_pod(cpu):
    return pod(sized(requests={"cpu": cpu}, limits={"cpu": "4"}), metadata={"name": "web"})


def client_list(cpu):
    from kubernetes import client

    return client.V1PodList(items=[client_pod(cpu)])


def dict_list(cpu):
    bare = {key: dict_pod(cpu)[key] for key in ("metadata", "spec")}
    return {"apiVersion": "v1", "kind": "PodList", "items": [bare]}


@pytest.mark.parametrize(
    "make", [dict_pod, client_pod, dict_list, client_list, lambda cpu: iter([dict_pod(cpu)])]
)
def test_every_command_takes_objects(make, root):
    engine = policyengine.Engine(nodes=root / "examples/topology/nic-on-the-busy-side/node.yaml")
    assert [result.decision for result in engine.check(make("5")).results] == ["reject"]
    assert [each.result.qos_class for each in engine.explain(make("1"))] == ["Burstable"]
    assert len(engine.place(make("1")).arrivals) == 1
    assert [place.member.name for place in engine.evict(make("1")).forecasts[0].ranking] == ["web"]
    assert [each.result.name for each in engine.startup(make("1"))] == ["web"]
    (result,) = engine.resize(make("1"), make("2")).results
    assert "resize-in-place" in [finding.rule for finding in result.findings]


def test_objects_see_each_other_and_the_files_named_with_them(engine, write):
    limits = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "defaults"},
        "spec": {"limits": [{"type": "Container", "default": {"cpu": 1, "memory": "1Gi"}}]},
    }
    for context in limits, write("limits.json", limits):
        assert engine.check([pod(), context]).results[0].qos_class == "Guaranteed"


@pytest.mark.parametrize("given", [None, 5, b"pod.yaml", [[]], {"kind": "List", "items": [1]}])
def test_a_command_refuses_what_is_neither_path_nor_object(engine, given):
    with pytest.raises(policyengine.Error):
        engine.check(given)


def test_an_object_without_a_kind_is_an_error_of_the_report(engine):
    report = engine.check([{}, pod()])
    assert ([e.message for e in report.errors], len(report.results)) == (["`kind` is not set"], 1)


@pytest.mark.parametrize("method", ["evaluate", "admit"])
def test_no_rule_is_an_error_and_no_admission(engine_for, method):
    with pytest.raises(policyengine.Error, match="no rule is selected"):
        getattr(engine_for(""), method)(pod())
