"""Runs the examples in the documentation.

A `console` block holds commands and their output, in which `...` stands for any text. A block
whose fence names a file, as in `yaml title="pod.yaml"`, is written to that file first. An `sh`
block holds commands that need a cluster or the reader's files, so only their options are checked.
"""

import argparse
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from policyengine import Engine, run_tests
from policyengine.evaluator.settings.config_file import read_config
from tools import generate_docs

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "test",
    "GIT_COMMITTER_NAME": "test",
    "EMAIL": "test@example.com",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_session(text, programs):
    path = [*map(os.path.dirname, [sys.executable, *programs]), os.environ["PATH"]]
    for command, expected in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        ran = subprocess.run(
            command,
            shell=True,
            env=os.environ | GIT | {"PATH": os.pathsep.join(path)},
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


def parse_commands(text):
    for name, arguments in re.findall(
        r"(?:^|\| )policyengine (\w+)([^|<>#\n]*)", text, re.MULTILINE
    ):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        importlib.import_module(f"policyengine.cli.{name}").configure(parser)
        parser.parse_intermixed_args(shlex.split(arguments))


def check_hooks(text):
    offered = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    (repository,) = yaml.safe_load(text)["repos"]
    assert {hook["id"] for hook in repository["hooks"]} <= {hook["id"] for hook in offered}


@each_page
def test_the_examples_work(page, write, program, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    sessions = "".join(text for language, _, text in blocks if language == "console")
    programs = [program(name) for name in ("helm", "kustomize") if f"--{name}" in sessions]
    for language, title, text in blocks:
        if title:
            write(title, text)
            if title.endswith(".policyengine.yaml"):
                read_config(title)
            elif title == ".pre-commit-config.yaml":
                check_hooks(text)
        elif language == "policy":
            file = write("example.policy", text)
            Engine(file)
            assert not any(each.problems for each in run_tests(file).outcomes)
        elif language == "console":
            run_session(text, programs)
        elif language == "sh":
            parse_commands(text)
        elif language == "python" and "import policyengine" in text and "Cluster" not in text:
            exec(text, {})


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [
        (target, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [page for page in ROOT.glob("docs/**/*.md") if page.resolve() not in listed] == []


def test_the_generated_pages_are_current():
    for name, content in generate_docs.pages().items():
        assert (generate_docs.DOCS / name).read_text(encoding="utf-8") == content, "run `make docs`"
