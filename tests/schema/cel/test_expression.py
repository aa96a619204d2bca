import random

import pytest

from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.schema.cel.expression import Failed, Invalid, compiled
from tests.fuzzing import damaged


def evaluate(text, **values):
    return compiled(text, tuple(values)).evaluate(values.__getitem__)


def unknown(name):
    if name == "user":
        raise MissingContext("no user")
    return {"a": 1}


def test_an_expression_is_compiled_once():
    assert compiled("a + 1", ("a",)) is compiled("a + 1", ("a",))


@pytest.mark.parametrize("text", ["user == 'a' || self.a == 1", "self.a == 1 ? true : user"])
def test_what_is_unknown_matters_only_if_it_decides(text):
    assert compiled(text, ("self", "user")).evaluate(unknown) is True


@pytest.mark.parametrize("text", ["user == 'a'", "self.b == 1 || user == 'a'", "has(user.name)"])
def test_what_is_unknown_is_no_error_and_no_answer(text):
    with pytest.raises(MissingContext, match="no user"):
        compiled(text, ("self", "user")).evaluate(unknown)


def test_an_error_is_worded_as_the_server_does():
    with pytest.raises(Failed, match="no such key: b"):
        evaluate("self.b == 1", self={})


def test_loops_have_a_limit_that_no_other_term_can_absorb():
    items = list(range(200))
    with pytest.raises(MissingContext, match="10,000 times"):
        evaluate("items.all(a, items.all(b, a + b >= 0)) || true", items=items)


@pytest.mark.parametrize(
    "text",
    [
        "['a']" + ".map(s, s + s)" * 40 + ".size() == 1",
        "['a']" + ".map(s, [s, s])" * 40 + " == []",
        "'a'" + ".replace('a', 'aaaaaaaaaaaaaaaa')" * 12 + " == ''",
        "lists.range(999999).size() == 0",
    ],
    ids=["doubling", "nesting", "replace", "range"],
)
def test_values_have_a_limit(text):
    with pytest.raises(NotEvaluated, match="past the limit on work"):
        evaluate(text)


@pytest.mark.parametrize("text", ["(" * 500 + "1" + ")" * 500, " + ".join("1" * 40)], ids="12")
def test_depth_has_a_limit(text):
    with pytest.raises(MissingContext, match="32 levels"):
        evaluate(text)


def test_a_long_ordinary_expression_is_within_the_limits():
    assert evaluate(" + ".join(["a"] * 30), a="x") == "x" * 30
    assert evaluate(" || ".join(f"(a + a).endsWith('{n}')" for n in range(200)), a="199") is True
    assert evaluate("".join(f"a == {n} ? {n} : " for n in range(25)) + "0", a=24) == 24


@pytest.mark.parametrize("text", ["", "a +", "a)", "(a", "'a", "b", "a.nothing()", "a.all(1, 2)"])
def test_what_does_not_compile(text):
    with pytest.raises(Invalid):
        compiled(text, ("a",))


@pytest.mark.parametrize(
    "text",
    ["size([],)", "size(,[])", "[1].all(x,, true)", "1 <\u00a02", "1 <\v2", '\\"' * 45_000],
    ids=lambda text: ascii(text[:20]),
)
def test_respelling_mends_no_syntax_error(text):
    with pytest.raises(Invalid):
        compiled(text, ())


def test_respelling_does_not_double_at_each_level():
    text = "m"
    for _ in range(28):
        text = f"m.transformMap({text}, v, v)"
    with pytest.raises((Invalid, NotEvaluated)):
        evaluate(text, m={})


def test_a_damaged_expression_has_a_value_or_a_known_failure():
    sound = [
        "self.a > 0 && self.l.all(x, x in [1, 2]) || self.?s.orValue('a') == r'''b'''",
        "has(self.s) ? self.s.replace('a', 'b').indexOf('c') < 0x1F : lists.range(2) == [] // c",
        "{'a': 1.5e3}.transformMap(k, v, v).size() == 1 && format.named('uri').hasValue()",
    ]
    dice, outcomes = random.Random(2), set()
    for _ in range(400):
        try:
            evaluate(damaged(dice.choice(sound), dice), self={"a": 1, "l": [1], "s": "x"})
            outcomes.add(None)
        except (Invalid, Failed, NotEvaluated) as error:
            outcomes.add(type(error))
    assert outcomes >= {None, Invalid, Failed}
