"""The names of images that a kubelet can parse. The API server takes any text."""

import re
from functools import lru_cache

_LABEL = r"[a-zA-Z0-9]+(?:-+[a-zA-Z0-9]+)*"
_REGISTRY = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_PATH = r"[a-z0-9]+(?:(?:[./_]|__|-+)[a-z0-9]+)*"
_DIGEST = r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}"
_LONGEST_PATH, _LONGEST_TAG = 255, 128


def image_fault(image: str) -> str | None:
    """Why the container would stay in `InvalidImageName`, if it would."""
    if re.fullmatch("[0-9a-f]{64}", image):
        return "it is an image's ID, and not its name"
    name, at, digest = image.partition("@")
    if at and not re.fullmatch(_DIGEST, digest):
        return "a digest is `sha256:` and 64 lower-case hexadecimal digits"
    if name.rfind(":") > name.rfind("/"):
        name, _, tag = name.rpartition(":")
        if not tag:
            return "its tag is empty"
        if not re.fullmatch(r"(?a)\w[\w.-]*", tag):
            return "a tag has only letters, digits and `_`, and after its start also `.` and `-`"
        if len(tag) > _LONGEST_TAG:
            return f"its tag is longer than {_LONGEST_TAG} characters"
    return _name_fault(name)


@lru_cache(maxsize=256)
def _name_fault(name: str) -> str | None:
    first, slash, rest = name.partition("/")
    is_host = first == "localhost" or re.search("[.:A-Z]", first)
    path = rest if slash and is_host and re.fullmatch(_REGISTRY, first) else name
    if not re.fullmatch(_PATH, path):
        if re.fullmatch(_PATH, path.lower()):
            return "its name must be in lower case"
        return "its name must be words of letters and digits, joined by `/`, `.`, `_` or `-`"
    official = "/" not in path and (path == name or first in ("docker.io", "index.docker.io"))
    if len(path) + len("library/") * official > _LONGEST_PATH:
        return f"its name is longer than {_LONGEST_PATH} characters"
    return None
