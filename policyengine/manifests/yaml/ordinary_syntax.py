"""The part of YAML that nearly all manifests keep to, and what its scalars read as.

It is an allow-list, and takes nothing that kubectl refuses. Left out are anchors, aliases, tags,
merges, `?`, directives, tabs between tokens, stated indentation and rare escapes.
"""

import re
from collections.abc import Iterator
from typing import Any

from policyengine.manifests.yaml.scalars import KEYS, json_value, resolve

_PRINTABLE = bytes([*b"\t\n", *range(0x20, 0x7F)])
# Control characters, YAML 1.1's other line breaks, surrogates, the byte order mark, U+FFFD and on.
_UNPRINTABLE = (
    rb"[\0-\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xed[\xa0-\xbf]"
    rb"|\xef\xbb\xbf|\xef\xbf[\xbd-\xbf]"
)

# Groups are repeated as `(?>(?:...)*)`, because `(?:...)*+` is faulty before Python 3.11.5.
_FIRST = r"""(?:[^-?:,[\]{}#&*!|>'"%@`\t\n ]|-(?=[!-~]))"""
# No more than 1,024 characters may stand before a key's colon.
_KEY_START = r"(?!\.\.\.)[0-9A-Za-z_./$(]"
_QUOTED_KEY = r'"[^\n"\\]{0,900}+"' + r"|'[^\n']{0,900}+'"
_LINE_END = r" *+(?:(?<= )#.*+)?\n"
# The least indentation of a value's later lines.
_INSIDE = r"\1(?(dash) (?(key)\3 )|(?(key) ))"
_BREAK = rf"\n(?= *+\n|{_INSIDE})"
_VALUES = (
    # Unquoted.
    rf"(?:{_FIRST}|:(?=[!-~]))"
    r"(?>(?:[^\t\n:#]*[^\t\n:# ]| *+:(?![\t\n ])|#"
    rf"|(?>(?: *+\n)+){_INSIDE} *+(?![\t#:]))*)",
    rf"'(?>(?:[^\n']++|''|{_BREAK})*)'",
    rf'"(?>(?:[^\n"\\]++|\\.|\\?{_BREAK})*)"',
    # A block scalar.
    rf"[|>][-+]?{_LINE_END}\n*+(?P<margin>{_INSIDE} *+)[^\t\n].*+"
    r"(?>(?:\n(?P=margin).*+|\n *+(?=\n))*)",
    # Brackets or braces, which are left to `flow_tokens`.
    rf"[\[{{].*+(?>(?:\n{_INSIDE}.*+)*)",
)
ENTRY = re.compile(
    r"(?P<indent> *+)(?:(?P<dash>-)(?P<pad> ++|(?=\n))|)"
    rf"(?:(?P<key>{_KEY_START}[!-9;-~]{{0,120}}+(?>(?::[!-9;-~]{{1,120}}+){{0,7}})|{_QUOTED_KEY})"
    r":(?: ++|(?=\n))|)"
    rf"(?:\n|#.*+\n|(?P<value>{'|'.join(_VALUES)}){_LINE_END}|(?P<other>))"
)
"""A line of a block, and any others that its value takes. `other` is set if it is not ordinary."""

SIMPLE_VALUE = r"""[0-9A-Za-z/][^\t#:]*+(?::[!-9;-~]++)?(?<! )|'[^']*+'|"[^"\\]*+\""""
"""The commonest of the values that `ENTRY` takes, on one line with nothing after them."""

_FLOW_WORD = r"[^\t\n ,[\]{}:?#]"
_FLOW_TOKEN = (
    r"(?>(?:[ \n]++(?:#.*+)?)*)(?:(?P<sign>[][{},])"
    rf"|(?P<key>{_KEY_START}[-0-9A-Za-z_./]{{0,120}}+|{_QUOTED_KEY}):(?=[ \n])"
    rf"|(?P<scalar>(?!-[][{{}},?:#]){_FIRST}(?>(?:[ :]?{_FLOW_WORD}++)*)"
    r"""|'(?>(?:[^\n']++|'')*)'|"(?>(?:[^\n"\\]++|\\.)*)")"""
    r"|(?P<other>(?s:.*)))"
)

# White space is tried only from where it begins, or a long run of it would take quadratic time.
_FOLD = r"[ \t]*+\n[ \t\n]*+|[ \t]{2,}+"
_ESCAPE = r"\\(?:u(?![dD])[0-9a-fA-F]{4}|U000[1-9][0-9a-fA-F]{4}|\n[ \t\n]*+|.)"
_ESCAPED = {"\\": "\\", '"': '"', "n": "\n", "r": "\r", "t": "\t", " ": " "}


def is_printable(text: str) -> bool:
    others = text.encode(errors="surrogatepass").translate(None, _PRINTABLE)
    return not others or not re.search(_UNPRINTABLE, others)


def flow_tokens(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The last is `other`, which is empty if all was ordinary."""
    return re.compile(_FLOW_TOKEN).finditer(text, start, end)


def key_name(written: str) -> str:
    name: str = written[1:-1] if written[0] in "'\"" else KEYS[written]
    return name


def scalar_value(written: str) -> Any:
    """Raises ValueError for one that is not ordinary."""
    quote = written[0]
    if quote == "'":
        return _unfolded(written[1:-1]).replace("''", "'")
    if quote == '"':
        text = written[1:-1]
        return re.sub(f"{_ESCAPE}|{_FOLD}", _unescape, text) if "\\" in text else _unfolded(text)
    if "\n" in written:
        return _unfolded(written)
    value = resolve(written)
    return value if value is written else json_value(value)


def _unfolded(text: str) -> str:
    if "\n" not in text:
        return text
    first, *middle, last = text.split("\n")
    lines = [first.rstrip(" \t"), *[line.strip(" \t") for line in middle], last.lstrip(" \t")]
    return " ".join(lines) if all(lines) else re.sub(_FOLD, _fold, text)


def _fold(space: re.Match[str]) -> str:
    """One line break reads as a space, and each further one as itself."""
    breaks = space[0].count("\n")
    return ("\n" * (breaks - 1) or " ") if breaks else space[0]


def _unescape(found: re.Match[str]) -> str:
    written = found[0]
    if written[0] != "\\":
        return _fold(found)
    if written[1] == "\n":
        return "\n" * (written.count("\n") - 1)
    if len(written) > 2:
        return chr(int(written[2:], 16))
    if written[1] not in _ESCAPED:
        raise ValueError("a rare escape")
    return _ESCAPED[written[1]]


def block_text(written: str, margin: str) -> str:
    """What a `|` or `>` scalar reads as. Its lines are indented by `margin`, unless blank."""
    text = "\n".join([line[len(margin) :] for line in written.split("\n")[1:]])
    body = text.rstrip("\n")
    ending = {"-": "", "+": text[len(body) :] + "\n"}.get(written[1], "\n")
    if written[0] == ">":
        # A break is kept next to a line that is indented further.
        folding = r"(?m)^([^ \t\n].*+)\n(\n*+)(?![ \t])"
        body = re.sub(folding, lambda found: found[1] + (found[2] or " "), body)
    return body + ending
