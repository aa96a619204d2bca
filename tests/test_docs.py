"""Runs the examples in the documentation.

A `console` block holds commands and their output, in which `...` stands for any text. A block
whose fence names a file, as in `yaml title="pod.yaml"`, is written to that file first.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from policyengine import Engine, run_tests
from policyengine.evaluator.settings.config import read_config
from tools import generate_docs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_session(text):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for command, expected in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        ran = subprocess.run(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        pattern = ".*".join(
            map(
                re.escape,
                re.split(r"(?:^ *)?\.\.\.(?:\n)?", expected.strip("\n"), flags=re.MULTILINE),
            )
        )
        assert re.fullmatch(pattern, ran.stdout.strip("\n"), re.DOTALL), (
            f"$ {command}\n{ran.stdout}"
        )


@each_page
def test_the_examples_work(page, write, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            write(title, text)
            if title.endswith(".policyengine.yaml"):
                read_config(title)
        elif language == "policy":
            file = write("example.policy", text)
            Engine(file)
            assert not any(each.problems for each in run_tests(file).outcomes)
        elif language == "console":
            run_session(text)
        elif language == "python" and "import policyengine" in text and "Cluster" not in text:
            exec(text, {})


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_generated_pages_are_current():
    for name, content in generate_docs.pages().items():
        assert (generate_docs.DOCS / name).read_text(encoding="utf-8") == content, "run `make docs`"
