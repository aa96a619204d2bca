import pytest

from policyengine.model.kubelet.images import image_fault

HEX = "0123456789abcdef" * 4


@pytest.mark.parametrize(
    "image",
    [
        "app",
        "Team/app",
        "localhost:5000/a__b/c--d.e:_V1.2-3",
        "[::1]:5000/app",
        "under_score.io/app",
        f"app:1@sha256:{HEX}",
        f"r.io/{'a' * 255}:{'t' * 128}",
    ],
)
def test_what_a_kubelet_parses(image):
    assert image_fault(image) is None


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ("team/App", "lower case"),
        ("app:", "empty"),
        ("app:1+2", "a tag has only"),
        ("app:-1", "a tag has only"),
        (f"app:{'t' * 129}", "longer than 128"),
        ("app@sha256:abc", "digest"),
        (f"app@sha256:{HEX.upper()}", "digest"),
        (HEX, "ID"),
        ("https://r.io/app", "joined by"),
        ("r.io//app", "joined by"),
        ("/app:1", "joined by"),
        ("app:1:2", "joined by"),
        ("a" * 248, "longer than 255"),
    ],
)
def test_what_it_does_not(image, words):
    assert words in image_fault(image)
