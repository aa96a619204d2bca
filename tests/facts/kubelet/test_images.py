import pytest

from tests.objects import container, pod


@pytest.mark.parametrize("image", ["r.io/app@${DIGEST}", "r.io:${PORT}/app:1", "${IMAGE}"])
def test_a_placeholder_is_no_fault_in_an_image(cli, write, image):
    write("apps/a.json", pod(container(image=image)))
    [result] = cli("check", "apps", "--format", "json").json["results"]
    assert (result["decision"], result["findings"]) == ("admit", [])
    assert "unknown-field" in str(result["notEvaluated"])
