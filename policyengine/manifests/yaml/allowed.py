"""The YAML that rapidyaml is known to read as kubectl does, which is nearly all that people write.

This is an allow-list, and it proves a document valid before rapidyaml sees it, because rapidyaml
takes some of what kubectl refuses, and prints its own errors. Left out are anchors, aliases, tags,
merges, `?`, directives, and scalars such as `yes` and `0644`. `tools/fuzz_yaml.py` tests it.
"""

import re
from functools import lru_cache

# rapidyaml emits no more than 64 levels.
_BLOCK_DEPTH, _FLOW_DEPTH = 52, 8

_PRINTABLE = bytes([*b"\t\n", *range(0x20, 0x7F)])
# Control characters, YAML 1.1's other line breaks, surrogates, the byte order mark, U+FFFD and on.
_UNPRINTABLE = (
    rb"[\0-\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xed[\xa0-\xbf]"
    rb"|\xef\xbb\xbf|\xef\xbf[\xbd-\xbf]"
)

# Groups are repeated as `(?>(?:...)*)`, because `(?:...)*+` is faulty before Python 3.11.5.
_FLAGS = re.ASCII | re.VERBOSE

# What kubectl may take for a boolean, a null or a number. JSON's `true`, `false` and `null` apart.
_NOT_TEXT = r"""(?:
    [yYnN~] | (?i:yes|no|on|off) | [TFN](?i:rue|alse|ull)
  | (?=[-+._]*+\d) [-+_]*+
    (?: 0_*+(?:[xX]\w*+|[oObB][-+\d_]*+) | [\d_]*+ \.?+ [\d_]*+ (?:[eE][-+\d_]*+)? )
)"""
_JSON_NUMBER = r"-?+ (?:0|[1-9]\d*+) (?:\.\d++)?"
_FIRST = r"""(?: [^-?:,\[\]{}\#&*!|>'"%@`\t\n ] | -(?=[^\t\n ]) )"""
_ESCAPE = r"""\\ (?: [\\"nrt] | [ ](?![\t ]*+\n) | (?:u(?![dD])|U000[1-9]) [\da-fA-F]{4} )"""
# No more than 1,024 characters may stand before a key's colon.
_QUOTED_KEY = r"""(?: "[^\t\n"\\]{0,900}+" | '[^\t\n']{0,900}+' )"""
_KEY_START = rf"(?: (?! (?:{_NOT_TEXT}|null): | \.\.\. ) [\w./$] | (?=[1-9]\d{{0,8}}:) \d )"
_KEY_WORD = r"[^\t\n \#:]{1,120}+"
_LINE_END = r"[ ]*+ (?: (?<=[ ])\#.*+ )? \n"
# The least indentation of a value's later lines.
_INSIDE = r"(?P=indent) (?(dash) [ ] (?(colon)(?P=pad)[ ]) | (?(colon)[ ]) )"

# A line, and any others that its value takes. The first choice of key and the first two of value
# are shortcuts for the commonest lines: the later choices would match the same.
# No comment may follow `|` or `>`, as rapidyaml takes a `-` or a digit in it for an indicator.
ENTRY = re.compile(
    rf"""
    (?P<indent>[ ]*+)
    (?: (?P<dash>-) (?P<pad>[ ]++|(?=\n)) | )
    (?: (?: [a-z](?!ull:)[-./0-9A-Z_a-z]{{3,120}}+
          | (?=(?P<dot>\.?+)) {_KEY_START} (?:{_KEY_WORD})?+ (?>(?: :{_KEY_WORD} ){{0,7}})
          | {_QUOTED_KEY}
        ) (?P<colon>:) (?:[ ]++|(?=\n))
      |
    )
    (?: (?P<empty>\n|\#.*+\n)
      | (?: [a-mp-xzA-EG-MP-SU-XZ/][!-9;-~]*+ | [1-9][0-9]*+[GMm]?+i?+ | '[ -&(-~]*+' )
        \n (?!\n|{_INSIDE})
      | (?: (?! (?!{_JSON_NUMBER}[ \n]) {_NOT_TEXT} [ ]*+[\n\#] ) (?:{_FIRST}|:(?=\w))
            (?>(?: [^\t\n :]++ | [ ]++(?=[^\n\#]) | :(?=[^\t\n ])
                 | (?>(?:[ ]*+\n)+) {_INSIDE} [ ]*+ (?=[^\t\#:]) )*)
          | ' (?>(?: [^\t\n']++ | '' | \n (?=[ ]*+\n|{_INSIDE}) )*) '
          | " (?>(?: [^\t\n"\\]++ | {_ESCAPE} | \n (?=[ ]*+\n|{_INSIDE})
                   | \\\n (?={_INSIDE}[ ]*+[^\t\n]) )*) "
          | \{{\}} | \[\]
          | (?P<flow> [\[{{] .*+ (?>(?: \n{_INSIDE}[ ]*+.++ )*) )
        ) (?P<end>) {_LINE_END}
      | [|>][-+]?+ [ ]*+ \n++ (?P<margin>{_INSIDE}[ ]*+) [^\t\n].*+\n
        (?>(?: (?P=margin)[ ]*+.++\n | (?!(?P=margin)[ ])[ ]*+\n )*) (?![ ]*+\n)
    )
    | (?s:.+)
    """,
    _FLAGS,
)

_FLOW_WORD = r"[^\t\n ,\[\]{}:?\#]++"
_FLOW_TOKENS = rf"""
    (?P<key> (?: {_KEY_START}[-\w./]{{0,120}}+ | {_QUOTED_KEY} ) ) :(?=[ \n])
  | (?P<scalar>
        (?! (?!{_JSON_NUMBER}[ \n,\]}}]) {_NOT_TEXT} [ \n,\]}}] ) (?!-[,\[\]{{}}]) {_FIRST}
        (?>(?: {_FLOW_WORD} | [ ]++(?={_FLOW_WORD}) | :(?={_FLOW_WORD}) )*)
      | ' (?>(?: [^\n']++ | '' )*) '
      | " (?>(?: [^\n"\\]++ | {_ESCAPE} )*) "
    )
  | (?P<sign> [][{{}},] )
  | (?P<space> (?<=[][{{}},]) [ \n]++ \#.*+ | [ \n]++ )
  | (?P<other> (?s:.+) )
"""
_FLOW_COLLECTION = r"\[(?:v(?:,v)*,?)?\]|\{(?:kv(?:,kv)*,?)?\}"
_LETTERS = {"key": "k", "scalar": "v", "space": "", "other": "?"}


def flow_tokens() -> re.Pattern[str]:
    """Compiled only in a run that meets brackets or braces."""
    return re.compile(_FLOW_TOKENS, _FLAGS)


def is_printable(content: bytes) -> bool:
    others = content.translate(None, _PRINTABLE)
    return not others or not re.search(_UNPRINTABLE, others)


def is_allowed(text: str) -> bool:
    """For a printable text that ends with a newline, and whose first line opens a block."""
    # A mapping's level is twice its column. A list's is one more, as it may share its key's.
    outer: list[int] = []
    current, awaited = -1, True
    for indent, dash, pad, dot, colon, empty, flow, _, margin in ENTRY.findall(text):
        if dash:
            level = 2 * len(indent) + 1
        elif colon:
            level = 2 * len(indent)
        elif empty:
            continue
        elif awaited and 2 * len(indent) > current >= 0 and not margin:
            level = current  # A value on the line after its key.
        else:
            return False
        if level > current:
            if not awaited or len(outer) > _BLOCK_DEPTH:
                return False
            outer.append(current)
            current = level
        elif level < current:
            while level < current:
                current = outer.pop()
            # After a list, rapidyaml refuses a key that starts with a dot.
            if level != current or (dot and not dash):
                return False
        if dash and colon:
            outer.append(current)
            current += 2 * len(pad) + 1
        if flow and not (_is_short_flow if len(flow) < 200 else _is_flow)(flow):
            return False
        awaited = empty
    return True


def _is_flow(text: str) -> bool:
    tokens = flow_tokens().finditer(text)
    shape = "".join([_LETTERS.get(token.lastgroup or "", token[0]) for token in tokens])
    for _ in range(_FLOW_DEPTH):
        shape = re.sub(_FLOW_COLLECTION, "v", shape)
        if shape == "v":
            return True
    return False


_is_short_flow = lru_cache(maxsize=1000)(_is_flow)
