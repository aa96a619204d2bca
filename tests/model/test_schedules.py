"""The verdicts are those of kube-apiserver 1.34.3."""

import pytest

from policyengine.model.schedules import schedule_fault


@pytest.mark.parametrize(
    "text", ["*/5 1-3,4 ? jan-mar mon", "5/2 * * * SUN-sat", "@every 2562047h"]
)
def test_what_the_server_takes(text):
    assert schedule_fault(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "1_0 * * * *",
        "\u0663 * * * *",
        "0 0\x1c1 1 0",
        "* * * * */99999999999999999999",
        "@every 9999999h",
    ],
)
def test_what_python_would_read_and_go_does_not(text):
    assert schedule_fault(text)
