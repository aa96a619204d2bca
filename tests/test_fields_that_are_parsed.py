"""Texts in a manifest that have a grammar of their own, damaged or very long."""

import random

import pytest

from policyengine import Engine
from tests.fuzzing import damaged
from tests.objects import container, pod

SIZED = {"requests": {"cpu": 1, "memory": "1Gi"}, "limits": {"cpu": 2, "memory": "1Gi"}}


def cron_job(text):
    template = {"spec": {"restartPolicy": "Never", "containers": [container()]}}
    spec = {"schedule": text, "jobTemplate": {"spec": {"template": template}}}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a"}, "spec": spec}


def java(text):
    return pod(container(resources=SIZED, args=[text], env=[{"name": "HEAP", "value": "2g"}]))


def annotated(text, key="resize.on.starting"):
    return pod(container(resources=SIZED), metadata={"annotations": {key: text}})


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("make", "sound", "long"),
    [
        (cron_job, "*/5 1-3,4 ? jan-mar mon", "@every " + "1s" * 50_000 + "!"),
        (java, "-Xmx$(HEAP) -XX:MaxRAMPercentage=75.0", "-Xmx$" + "a" * 100_000 + "!"),
        (annotated, '[{"name":"app","cpu":"500m"}]', "[{" + '"":1,' * 50_000 + '"name":1}]'),
    ],
    ids=["schedule", "heap", "boost"],
)
def test_every_built_in_rule_comes_to_a_verdict(engine, make, sound, long):
    dice = random.Random(7)
    results = [
        engine.evaluate(make(text)) for text in (long, *(damaged(sound, dice) for _ in range(200)))
    ]
    assert [error for each in results for error in each.errors] == []
    assert len({len(each.findings) for each in results}) > 1


@pytest.mark.parametrize(
    ("condition", "sound"),
    [
        ("duration(text) > 0", "1h30.5m"),
        ("image(text).tag exists", "a.example:5/b/c:1@sha256:ab"),
        ("version(text) exists", "v1.2.3-rc.1+b"),
        ("in_cidr(text, text)", "10.0.0.0/8"),
        ("not selects(text, pod)", "a=b,c in (d, e),!f"),
    ],
)
def test_a_function_answers_or_says_what_the_text_is_not(engine_for, condition, sound):
    engine = engine_for(
        f'rule r {{ let text = pod.annotations["a"] ?? ""\n require {condition} else warn "no" }}'
    )
    dice = random.Random(8)
    texts = [" " * 100_000 + "=", "a," * 50_000 + "=", *(damaged(sound, dice) for _ in range(200))]
    findings = [each for text in texts for each in engine.evaluate(annotated(text, "a")).findings]
    assert not engine.evaluate(annotated(sound, "a")).findings
    assert findings
    assert all("is not a" in each.message for each in findings if each.failed)
