import pytest


def service(name, number=30080):
    spec = {"type": "NodePort", "ports": [{"port": 80, "nodePort": number}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize(
    ("other", "flags", "outcomes"),
    [
        ("apps/a.json", [], ["warn"]),
        ("apps/a.json", ["--complete-context"], ["reject"]),
        ("live/z.json", ["--context", "live"], ["reject"]),
        ("apps/z.json", [], []),
        ("elsewhere/a.json", [], []),
    ],
)
@pytest.mark.parametrize("name", ["api", "web"])
def test_a_clash_is_as_certain_as_the_other_service(cli, write, other, flags, outcomes, name):
    """One with the same name is the same Service."""
    write(other, service(name))
    write("apps/m.json", service("web"))
    results = cli("check", "apps", *flags, "--format", "json").json["results"]
    [own] = [each["findings"] for each in results if each["file"].endswith("m.json")]
    found = [each["outcome"] for each in own if each["rule"] == "already-allocated"]
    assert found == (outcomes if name == "api" else [])
