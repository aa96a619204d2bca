"""Respells what the library cannot take as Kubernetes writes it.

The library's Python side has no optional values, cannot add an overload to a function of its own,
and lacks `transformMap` at run time. An optional crosses over as a list of at most one item.
"""

import re
from collections.abc import Collection

from policyengine.schema.cel.tokens import DOTS, Group, Tokens, chain_at, is_call, spelt, split

_UNWRAPPED = "filter(_o, _o.hasValue()).map(_o, _o.value())"
_CALLS = {
    # The library's own take only text, or have no limit on the size of their result.
    "indexOf": "_indexOf([{0}])",
    "lastIndexOf": "_lastIndexOf([{0}])",
    "replace": "_replace({0})",
    "unwrapOpt": _UNWRAPPED,
    "validate": "validate({0})[?0]",
}
_QUALIFIED_CALLS: dict[tuple[str, ...], str] = {
    ("format", "named"): "format.named({0})[?0]",
    ("lists", "range"): "_range({0})",
    ("optional", "unwrap"): "({0})." + _UNWRAPPED,
}


def identifier(name: str) -> str:
    """A name such as `variables.ports` is a variable of its own, bound only if it is read."""
    return name.replace(".", "__")


def rewritten(tokens: Tokens, names: Collection[str], optional: Collection[str]) -> str:
    out: list[str] = []
    index = 0
    while index < len(tokens):
        token, chain, used = tokens[index], chain_at(tokens, index), 1
        if isinstance(token, Group):
            text = str(Group(token.bracket, [rewritten(token.tokens, names, optional)]))
        elif is_call(tokens, index):
            text, used = _call(tokens, index, out, names, optional), 2
        elif chain and (chain[0] in names or ".".join(chain[:2]) in names):
            used = 3 if chain[1:] and ".".join(chain[:2]) in names else 1
            name = ".".join(chain[: (used + 1) // 2])
            text = identifier(name)
            if name in optional:
                text += "[?0]"
            elif len(chain) > (used + 1) // 2 or _is_index(tokens[index + used : index + used + 1]):
                # To the server, null has no fields: `has(oldObject.spec)` is false, and no error.
                text = f"({text} == null ? dyn({{}}) : {text})"
            if used == 3 and tokens[index + 1] == ".?":
                text = f"optional.of({text})"
        else:
            text = token
        out.append(text)
        index += used
    return " ".join(out)


def _is_index(following: Tokens) -> bool:
    return any(isinstance(each, Group) and each.bracket == "[" for each in following)


def _call(
    tokens: Tokens, index: int, out: list[str], names: Collection[str], optional: Collection[str]
) -> str:
    """The call at `index`. If it takes the place of a qualifier, that is removed from `out`."""
    function, group = str(tokens[index]), tokens[index + 1]
    assert isinstance(group, Group)
    if (
        function == "has"
        and len(group.tokens) == 3
        and spelt(group.tokens).replace(" ", "") in names
    ):
        return "true"
    arguments = [rewritten(each, names, optional) for each in split(group.tokens, ",")]
    if group.tokens and group.tokens.count(",") != len(arguments) - 1:
        return f"{function}{group}"  # A comma too many is for the parser to complain of.
    listed = ", ".join(arguments)
    if not index or tokens[index - 1] not in DOTS:
        return f"{function}({listed})"
    qualifier = chain_at(tokens, index - 2) if index > 1 else ()
    if template := _QUALIFIED_CALLS.get((*qualifier, function)):
        del out[-2:]
        return template.format(listed)
    if function == "orValue" and out[-3:-2] != [".?"] and not "".join(out[-2:-1]).startswith("[?"):
        # The server's returns a receiver that is no optional, and published policies rely on it.
        either = f"type(_v) == optional_type ? _v.orValue({listed}) : _v"
        return f"cel.bind(_v, dyn({_pop_receiver(out)}), {either})"
    is_loop = len(arguments) > 2 and arguments[0].isidentifier()
    if function in ("transformMap", "transformMapEntry") and is_loop:
        *leading, result = arguments
        entry = f"{{{leading[0]}: {result}}}" if function == "transformMap" else result
        return f"transformList({', '.join(leading)}, {entry})._merged()"
    return _CALLS[function].format(listed) if function in _CALLS else f"{function}({listed})"


def _pop_receiver(out: list[str]) -> str:
    """Removes the dot that `out` ends in, and the value before it, which it returns."""
    start = len(out) - 2
    while start > 0:
        before = out[start - 1]
        if before in DOTS:
            start -= 2
        elif out[start].startswith("[") and before != "in" and re.search(r"[\w)\]}]$", before):
            start -= 1
        else:
            break
    receiver = " ".join(out[max(start, 0) : -1])
    del out[max(start, 0) :]
    return receiver
