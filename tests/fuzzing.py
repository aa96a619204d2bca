"""Damages sound input, in its text or in the types of its fields."""

import re

WRONG = [
    None,
    True,
    -1,
    1.5,
    10**30,
    "",
    "x",
    "9" * 5000,
    "\u0663\0",
    [],
    [None],
    [[]],
    {},
    {"a": []},
]
SCRAPS = [
    *(
        "",
        "\n",
        " ",
        "\t",
        "\0",
        "\u0663",
        "\u00b2",
        "\x1b[0m",
        "\n$ x\n",
        "-1",
        "9" * 5000,
        "1e999",
    ),
    *"-,:=/*#.\"'\\()[]{}",
]


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key)
            yield from paths_in(item, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


def mistyped(value, dice):
    """With a wrong value in one field."""
    return replaced(value, dice.choice(list(paths_in(value))), dice.choice(WRONG))


def damaged(text, dice):
    """With a few words replaced, repeated or dropped."""
    words = re.split(r"(\W)", text)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(words))
        words[at : at + dice.choice([0, 1, 1, 7])] = [dice.choice(dice.choice([SCRAPS, words]))]
    return "".join(words)
