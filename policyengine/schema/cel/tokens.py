"""An expression as nested tokens, which is enough to see what it reads and how it can grow."""

import math
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

_TOKEN = re.compile(
    r"""[ \t\n\f\r]+ | //[^\n]* | (
      [bB]?[rR] (?: \"\"\".*?\"\"\" | '''.*?''' | "[^"\n]*" | '[^'\n]*' )
    | [bB]? (?: \"\"\"(?:\\.|[^\\])*?\"\"\" | '''(?:\\.|[^\\])*?'''
              | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' )
    | ["'].* | `[^`]*`
    | 0[xX]\w+ | \d*\.?\d+(?:[eE][+-]?\d+)?[uU]? | \w+ | && | \|\| | [=!<>]=
    | \.[ \t\n\f\r]*\? | .
    )""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = ("&&", "||", "?", ":", ",", "==", "!=", "<", ">", "<=", ">=")
_MACROS = (
    *("all", "exists", "exists_one", "existsOne", "filter", "map", "sortBy", "bind"),
    *("optMap", "optFlatMap", "transformList", "transformMap", "transformMapEntry"),
)
DOTS = (".", ".?")
DEEPEST = 32
"""The library's parser goes no deeper."""


class TooDeep(Exception):
    pass


class Group(NamedTuple):
    bracket: str
    tokens: "list[str | Group]"

    def __str__(self) -> str:
        return f"{self.bracket}{spelt(self.tokens)}{_CLOSERS[self.bracket]}"


Tokens = list[str | Group]


def spelt(tokens: Tokens) -> str:
    return " ".join(map(str, tokens))


def nested(text: str) -> Tokens:
    """Brackets and quotes that do not pair up stay as they are, for the parser to complain of."""
    stack: list[Group] = [Group("", [])]
    for token in filter(None, _TOKEN.findall(text)):
        if token in _CLOSERS:
            stack.append(Group(token, []))
            if len(stack) > DEEPEST:
                raise TooDeep
        elif token == _CLOSERS.get(stack[-1].bracket):
            closed = stack.pop()
            stack[-1].tokens.append(closed)
        else:
            stack[-1].tokens.append(".?" if token[0] == "." and token[-1] == "?" else token)
    while len(stack) > 1:
        unclosed = stack.pop()
        stack[-1].tokens.extend([unclosed.bracket, *unclosed.tokens])
    return stack[0].tokens


def is_call(tokens: Tokens, index: int) -> bool:
    """Whether the token at `index` names a function."""
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    return isinstance(following, Group) and following.bracket == "("


def chain_at(tokens: Tokens, index: int) -> tuple[str, ...]:
    """The variable at `index` with the fields that are selected from it, if a variable is there."""
    if index and tokens[index - 1] in DOTS:
        return ()
    chain: list[str] = []
    for at in range(index, len(tokens), 2):
        word = tokens[at]
        named = isinstance(word, str) and word.isidentifier() and not is_call(tokens, at)
        if not named or (chain and tokens[at - 1] not in DOTS):
            break
        chain.append(str(word))
    return tuple(chain)


def chains(tokens: Tokens) -> Iterator[tuple[str, ...]]:
    for index, token in enumerate(tokens):
        if isinstance(token, Group):
            yield from chains(token.tokens)
        elif chain := chain_at(tokens, index):
            yield chain


def declared(tokens: Tokens) -> Iterator[str]:
    """The variables of its loops."""
    for index, token in enumerate(tokens):
        if isinstance(token, Group):
            if index and tokens[index - 1] in _MACROS:
                leading = split(token.tokens, ",")[:-1]
                yield from (str(each[0]) for each in leading if len(each) == 1)
            yield from declared(token.tokens)


def split(tokens: Tokens, *separators: str) -> list[Tokens]:
    runs = groupby(tokens, lambda token: token in separators)
    return [list(run) for separates, run in runs if not separates]


def growth(tokens: Tokens, copies: bool = False) -> int:
    """About how many times larger than its inputs a value in it can get, loops apart.

    `[s].map(x, x + x).map(x, x + x)` doubles at each step, in too few iterations for any limit on
    those to stop it. `copies` is for the items of a list or map, which all end up in one value.
    """
    sizes = []
    for operand in split(tokens, *_SEPARATORS):
        terms = [
            math.prod(growth(t.tokens, t.bracket != "(") for t in term if isinstance(t, Group))
            for term in split(operand, "+")
            if any(chains(term))
        ]
        sizes.append(sum(terms))
    return max(1, sum(sizes) if copies else max(sizes, default=1))
