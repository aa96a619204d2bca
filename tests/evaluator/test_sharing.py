"""Imports, `extends`, and both from an installed package."""

import pytest

from policyengine import Engine
from policyengine.base.errors import Error, flatten
from policyengine.evaluator.settings.config_file import read_config
from tests.objects import pod

LIBRARY = """
    param greeting: text = "hello"
    let small = count(pod.containers) > 5
    let greet(name: text) = "{greeting} {name}"
"""


def said(*rules, **options):
    return [f.message for f in Engine(rules, **options).evaluate(pod()).findings]


@pytest.fixture
def package(write, tmp_path, monkeypatch):
    write("site/acme/__init__.py", "raise SystemExit('the package was imported')")
    write("site/acme/rules/lib.policy", LIBRARY)
    write("site/acme/rules/own.policy", 'import "lib.policy" rule r { note "{greet("you")}" }')
    monkeypatch.syspath_prepend(tmp_path / "site")


def test_a_change_to_an_imported_file_is_seen(write):
    write("shared/lib.policy", LIBRARY)
    write("shared/middle.policy", 'import "lib.policy" let text = greet("you")')
    own = write("own.policy", 'import "shared/middle.policy" rule r { note "{text}" }')
    assert said(own, select="own") == ["hello you"]
    write("shared/lib.policy", LIBRARY.replace("hello", "bye"))
    assert said(own, select="own") == ["bye you"]


def test_a_parameter_is_set_under_the_file_that_declares_it(write):
    write("lib.policy", LIBRARY)
    rule = 'import "lib.policy" param greeting: text = "!" rule r { note "{greet(greeting)}" }'
    config = write("c.yaml", "parameters: {lib: {greeting: hi}}")
    assert said(write("own.policy", rule), select="own", config=config) == ["hi !"]


def test_evidence_quotes_the_imported_file(write):
    write("lib.policy", LIBRARY)
    own = write("own.policy", 'import "lib.policy" rule r { require small else note "" }')
    (finding,) = Engine(own, select="own").evaluate(pod()).findings
    assert "count(pod.containers) is 1" in finding.because


@pytest.mark.parametrize(
    ("library", "place", "words"),
    [
        ("# A library.\nlet a = pod.nmae", ("lib.policy", 2), "did you mean `name`?"),
        ("let a = )", ("lib.policy", 1), "unexpected"),
        ('import "own.policy"', ("lib.policy", 1), "imports this file in turn"),
        ('import "gone.policy"', ("lib.policy", 1), "`gone.policy`"),
        ('import "pod.yaml"', ("lib.policy", 1), "only a `.policy` file"),
        ('import "package:absent_package/a.policy"', ("lib.policy", 1), "is not installed"),
        ('import "package:acme.rules/a.policy"', ("lib.policy", 1), "not a path in a package"),
        ("let small = 1", ("own.policy", 2), "two imported files define `small`"),
    ],
)
def test_a_faulty_import_is_reported_where_it_is_written(package, write, library, place, words):
    write("lib.policy", library)
    own = write("own.policy", 'import "package:acme/rules/lib.policy"\nimport "lib.policy"')
    with pytest.raises(Error) as raised:
        Engine(own)
    (error,) = flatten(raised.value)
    assert (error.file, error.line) == place
    assert words in str(error)


def test_rules_come_from_a_package_that_is_never_imported(package):
    assert said("package:acme/rules", select="own") == ["hello you"]


BASE = """
    rules: [rules]
    select: [own]
    kubeVersion: "1.30"
    completeContext: true
    parameters: {lib: {greeting: hi}, qos: {guaranteed: [a=b], burstable: [c=d]}}
    exceptions: [{rules: [r], name: elsewhere, reason: it is another team's}]
    baseline: known.json
"""


def test_a_configuration_adds_to_the_one_that_it_extends(package, write):
    write("site/acme/base.yaml", BASE)
    own = """
        extends: package:acme/base.yaml
        completeContext: false
        parameters: {qos: {guaranteed: []}}
        exceptions: [{rules: [r], name: gone, reason: it was ours}]
    """
    config = read_config(write("repo/c.yaml", own))
    assert (config.settings.version.minor, config.settings.complete) == (30, False)
    assert config.parameters["qos"] == {"guaranteed": [], "burstable": ["c=d"]}
    assert ([each.name for each in config.exceptions], config.baseline) == (
        ["gone", "elsewhere"],
        None,
    )


def test_a_package_outside_the_repository_may_be_extended(package, write, cli, monkeypatch):
    write("site/acme/base.yaml", BASE)
    write("repo/.git/HEAD", "")
    write("repo/pod.json", pod())
    write("repo/.policyengine.yaml", "extends: package:acme/base.yaml")
    monkeypatch.chdir("repo")
    ran = cli("check", ".")
    assert (ran.status, "hi you" in ran.out, "matched no" in ran.out + ran.err) == (0, True, False)
    write("repo/.policyengine.yaml", "extends: ../site/acme/base.yaml")
    assert "outside the repository" in cli("check", ".").err


@pytest.mark.parametrize(
    ("base", "line", "words"),
    [
        ("ignore:\n- strict\n- strcit", 3, "did you mean `strict`?"),
        ("version: 1\nselcet: []", 2, "did you mean `select`?"),
        ("extends: c.yaml", 1, "extends this file in turn"),
        ("extends: [gone.yaml]", 1, "there is no file"),
        ("rules: ['package:absent_package']", 1, "is not installed"),
    ],
)
def test_a_fault_is_reported_in_the_file_that_has_it(write, base, line, words):
    write("base.yaml", base)
    with pytest.raises(Error) as raised:
        Engine(config=write("c.yaml", "extends: base.yaml\nignore: [qos]"))
    assert (raised.value.line, words in str(raised.value)) == (line, True)
    assert raised.value.file == ("c.yaml" if "in turn" in words else "base.yaml")
