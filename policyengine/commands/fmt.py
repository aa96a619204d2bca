"""`fmt`: formats rule files in place."""

from typing import NamedTuple

from policyengine.base.errors import Error, flatten
from policyengine.base.files import encoding, read_bytes, replace_file, unwritable
from policyengine.evaluator.packs import rule_files
from policyengine.evaluator.settings.config import Config
from policyengine.language.formatter import format_text
from policyengine.language.upgrade import upgrade_text
from policyengine.language.vocabulary import Vocabulary
from policyengine.manifests.from_python import Paths, as_paths


class Formatted(NamedTuple):
    """What `format_rules` did."""

    changed: list[str]
    """The files that were rewritten, or with `check` would have been."""
    errors: list[Error]
    """For the files that were left alone."""


def format_rules(
    paths: Paths, *, check: bool = False, upgrade: bool = False, config: Config | None = None
) -> Formatted:
    """What `policyengine fmt` does to these files and directories.

    An upgrade takes the types of custom kinds from the context in `config`.
    """
    vocabulary = vocabulary_for(config or Config()) if upgrade else None
    outcome = Formatted([], [])
    for file in rule_files(as_paths(paths)):
        try:
            if _format_file(file, check, vocabulary):
                outcome.changed.append(file)
        except Error as error:
            outcome.errors.extend(flatten(error))
    return outcome


def vocabulary_for(config: Config) -> Vocabulary:
    from policyengine.evaluator.scoping.scopes import CRD, read_given
    from policyengine.facts.vocabulary import KubernetesVocabulary

    crds = [each.data for each in read_given(config)[0] if each.kind == CRD]
    return KubernetesVocabulary(crds, config.templates)


def format_bytes(content: bytes, file: str, upgrade: Vocabulary | None = None) -> bytes:
    """In the same encoding, with any byte that is not valid in it kept as it is."""
    mark, name = encoding(content)
    errors = "surrogateescape" if name == "utf-8" else "strict"
    try:
        text = content[len(mark) :].decode(name, errors)
    except UnicodeDecodeError:
        raise Error("starts as UTF-16, but is not valid UTF-16", file) from None
    if upgrade is not None:
        text = upgrade_text(text, file, upgrade)
    return mark + format_text(text, file).encode(name, errors)


def _format_file(file: str, check: bool, upgrade: Vocabulary | None) -> bool:
    content = read_bytes(file)
    formatted = format_bytes(content, file, upgrade)
    if formatted != content and not check:
        try:
            replace_file(file, formatted, content)
        except OSError as error:
            raise unwritable(file, error) from None
    return formatted != content
