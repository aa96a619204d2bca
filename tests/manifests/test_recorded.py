"""The reader against what a real kubectl read from the same bytes."""

import base64
import json
from pathlib import Path

import pytest

from policyengine.base.errors import Error
from policyengine.manifests.reader import read

LINES = (Path(__file__).parents[1] / "cases" / "yaml.jsonl").read_text().splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}
# Listed in docs/reference/inputs.md.
REFUSED_ON_PURPOSE = {"yaml-infinity-overwritten"}


def content(case):
    return base64.b64decode(case["base64"]) if "base64" in case else case["text"].encode()


@pytest.mark.parametrize("name", CASES)
def test_reads_what_kubectl_reads(name, tmp_path):
    path = tmp_path / "manifest.yaml"
    path.write_bytes(content(CASES[name]))
    expected = CASES[name]["expected"]
    if expected["parsed"] and name not in REFUSED_ON_PURPOSE:
        found = [manifest.data for manifest in read(path)]
        assert json.dumps(found, sort_keys=True) == json.dumps(expected["objects"], sort_keys=True)
    else:
        with pytest.raises(Error):
            list(read(path))
