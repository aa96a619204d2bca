"""The quick way is only a shortcut: it must give what libyaml's events give."""

import subprocess
import sys
from itertools import islice

import pytest

from policyengine.manifests.yaml.ordinary import read_ordinary
from tools import fuzz_yaml

ORDINARY = [
    "# note\na:\n- b: 1\n  c: -0.50\n-   d: [x, 'y', {e: null}]\n-\n  f:\n\n  # note\n  g: {}\n",
    "a: |\n  if x:\n  \ty # z\n\nb: >-\n  one\n  two\nc: |+\n  é\n\n",
    "a: one\n  two\n\n  three\nb: 'it''s\n  so'\nc: \"x\\\n  \\ y\\u00e9\\n\"\nd:\n  later\n",
    'f:spec:\n  .: {}\n  k:{"name":"a"}: {}\n8080: 1.2.3\n"on": 0bad\n',
    "a:\r\n  b: |\r\n    c\r\n",
    "  - a: [\n      1, # one\n      2\n     ]\n",
    "# nothing\n",
    "a: yes\nb: True\nc: ~\nd: 0644\ne: 0x1F\nf: 1_000\ng: inf\non: 1:30\n1.0: 1e3\n",
    "a: | # b-\n  c\n   \nd: {e: f #\n }\n.g: '\t\n\n  h'\n",
]
UNUSUAL = [
    # These need the authority's care.
    *("a: !!str 1\n", "a: 1\na: 2\n", "on: 1\ntrue: 2\n", "<<: {a: 1}\n", "a: &b 1\nc: *b\n"),
    *("a: b\x85c\n", "a: b\u2028c\n", "a: 1\n...\nb: 2\n", "a: {b: 1, b: 2}\n"),
    # kubectl refuses these, or we do.
    *('a: "\\/"\n', "a: [b?]\n", "a: \x1b\n", "k" * 1100 + ": 1\n", "a:\n\tb: 1\n", "a: b: c\n"),
    *("a:\n    b: 1\n  c: 2\n", "a:\n  - b\n  c: 1\n", "a: 1\n- b\n", "a: [b\n", "a: 'b\n"),
    *("a: .inf\n", "null: a\n", "a: |\n    b\n  c\n", "a: " + "[" * 130 + "]" * 130 + "\n"),
    "".join(f"{' ' * depth}a:\n" for depth in range(130)),
]


def test_what_people_write_is_read_the_quick_way():
    assert fuzz_yaml.compare(ORDINARY) == (len(ORDINARY), [])


@pytest.mark.parametrize("text", UNUSUAL, ids=lambda text: ascii(text[:20]))
def test_the_unusual_is_left_alone(text):
    assert read_ordinary(text) is None


def test_documents_share_no_collection():
    first, second = (read_ordinary("a: {}\nb: []\nc: [1]\n")[0] for _ in range(2))
    assert not any(first[key] is second[key] for key in "abc")


def test_it_agrees_with_the_authority(root):
    samples = fuzz_yaml.documents_in([root / "examples"])
    taken, faults = fuzz_yaml.compare([*samples, *islice(fuzz_yaml.cases(1, samples), 15_000)])
    assert faults == []
    assert taken > 2500


def test_an_ordinary_file_and_its_positions_need_no_pyyaml(tmp_path):
    (tmp_path / "a.yaml").write_text("apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n")
    program = (
        "import sys; from policyengine.manifests.reader import read; [pod] = read('.');"
        "print(pod.position(('metadata', 'name'))[:2], 'yaml' in sys.modules)"
    )
    command = [sys.executable, "-c", program.replace("'.'", repr(str(tmp_path)))]
    assert subprocess.check_output(command, text=True) == "(3, 18) False\n"
