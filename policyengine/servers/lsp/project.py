"""The configuration that governs a file, and what is built from it, kept while it is current."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from policyengine.base import packages
from policyengine.base.errors import Error
from policyengine.commands import check
from policyengine.commands.fmt import vocabulary_for
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.results import Report
from policyengine.evaluator.settings.config import FILE, Config, find_config
from policyengine.evaluator.settings.config_file import read_config
from policyengine.language.vocabulary import Vocabulary
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import ancestors, is_repository
from policyengine.manifests.rendered_origins import Origins
from policyengine.servers.watched_files import stamps

T = TypeVar("T")


def root_of(file: str) -> str:
    """Where `check .` would be run: at the nearest configuration, else atop the repository."""
    chain = ancestors(os.path.dirname(file))
    for folder in chain:
        with contextlib.suppress(OSError):
            if not {FILE, FILE.replace(".yaml", ".yml")}.isdisjoint(os.listdir(folder)):
                return folder
    return chain[-1] if is_repository(chain[-1]) else next(filter(os.path.isdir, chain))


class _Kept(Generic[T]):
    """A value, or the failure to build it, that lasts until one of its files changes."""

    def __init__(self, build: Callable[[], T]) -> None:
        self._build = build
        self._key: object = None
        self._value: T | Error | None = None

    def get(self, paths: list[str], *more: object) -> T:
        key = stamps(paths), more
        if self._value is None or key != self._key:
            try:
                self._value = self._build()
            except Error as error:
                self._value = error
            self._key = key
        if isinstance(self._value, Error):
            raise self._value.with_traceback(None)
        return self._value

    def forget(self) -> None:
        self._value = None


class Project:
    """Paths in a configuration are relative, so its root must be the current directory."""

    def __init__(self) -> None:
        self._config = Config()
        self._read = _Kept(self._read_config)
        self._vocabulary = _Kept(lambda: vocabulary_for(self._config))
        self._evaluator = _Kept(self._new_evaluator)
        self._rendered: dict[object, list[Piece]] = {}
        self.origins = Origins()

    def saved(self, rules: bool) -> None:
        """Some file was saved. What charts read and rules import is not among those watched."""
        self._forget_renderings()
        if rules:
            self._evaluator.forget()

    def vocabulary(self) -> Vocabulary:
        """Raises Error."""
        config = self._current()
        return self._vocabulary.get(_paths(config.context), config.context, config.templates)

    def check(self, file: str, unsaved: Mapping[str, bytes]) -> Report:
        """What `check .` would report of the file, were these saved. Raises Error."""
        config = self._current()
        read = _paths(config.rules, config.context, config.nodes, config.usage, (config.baseline,))
        for each in config.clusters:
            read += _paths(each.context, each.nodes, each.usage)
        evaluator = self._evaluator.get(read, config.source)
        options = check.Options(jobs=1, unsaved=unsaved, rendered=self._rendered)
        return check.check(evaluator, [os.path.relpath(file)], options)

    def _current(self) -> Config:
        try:
            self._config = self._read.get([*filter(None, [find_config()]), *self._config.extended])
        except Error:
            self._read.forget()  # What mends it may be in a file that it failed to name.
            raise
        return self._config

    def _read_config(self) -> Config:
        path = find_config()
        return Config() if path is None else read_config(path, found=True)

    def _new_evaluator(self) -> Evaluator:
        self._forget_renderings()
        return Evaluator(self._config)

    def _forget_renderings(self) -> None:
        self._rendered, self.origins = {}, Origins()


def _paths(*lists: tuple[object, ...]) -> list[str]:
    named = (each for paths in lists for each in paths if isinstance(each, str))
    return list(map(packages.locate, named))
