"""Picks the command, and turns every failure into a message and an exit status."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` spends start-up time on enums.
import argparse
import contextlib
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from policyengine import __version__
from policyengine.base.errors import Error, did_you_mean, flatten
from policyengine.cli import output

COMMANDS = {
    "check": "decide on every object: admit, reject or mutate",
    "explain": "tell one workload's whole story",
    "place": "admit pods in order, and show who gets which CPUs, memory and devices",
    "evict": "show the order in which pods are evicted",
    "startup": "show each container's CPU through start, ready and restart",
    "resize": "say whether a change can be made in place",
    "nodes": "build NodeProfiles from exports or from a cluster",
    "snapshot": "print what a cluster admits and schedules by, for --context",
    "serve": "enforce the rules in a cluster, as an admission webhook",
    "init": "write a first configuration from what the repository holds",
    "rules": "list the rules, or document one",
    "test": "run the tests in rule files",
    "fmt": "format rule files",
    "lsp": "run the language server, for an editor",
}
_INTERRUPTED, _BROKEN_PIPE, _TERMINATED = 130, 141, 143


def run() -> NoReturn:
    # A run makes many objects and few cycles, so the collector's default pace only wastes time.
    gc.set_threshold(50_000, 20, 100)
    # Leaving by an exception removes temporary files and stops the workers.
    _signal.signal(_signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    for name in "stdout", "stderr":
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115
        # Unbuffered, as under PYTHONUNBUFFERED, Python takes a short write for a whole one.
        if isinstance(stream.buffer, io.RawIOBase):
            stream = open(stream.fileno(), "w", 1, stream.encoding, closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")
    status = main(sys.argv[1:])
    # Freeing every object one by one on the way out would take a tenth of a small run.
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str]) -> int:
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        closed = isinstance(error, BrokenPipeError)
        with contextlib.suppress(OSError):
            output.errors([] if closed else [Error(error.strerror or str(error), error.filename)])
        # The interpreter flushes both again as it exits.
        for stream in sys.stdout, sys.stderr:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return _BROKEN_PIPE if closed else 2
    return status


def _dispatch(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments else None
    if name not in COMMANDS:
        return _overview(arguments)
    # Only the chosen command is imported, which is most of a small run's time.
    command = importlib.import_module(f"policyengine.cli.{name}")
    parser = _parser(f"policyengine {name}", COMMANDS[name], f"example:\n  {command.EXAMPLE}")
    command.configure(parser)
    words = list(map(_as_path, arguments[1:]))
    parsed, left_over = parser.parse_known_args(words)
    if left_over:  # Paths on both sides of an option. This way lays out the usage, which is slow.
        parsed = parser.parse_intermixed_args(words)
    try:
        status: int = command.run(parsed)
    except Error as error:
        output.failure(flatten(error), getattr(parsed, "format", None))
        return 2
    except OSError:
        raise
    except MemoryError:
        output.failure([Error("ran out of memory")], getattr(parsed, "format", None))
        return 2
    except Exception as error:
        if os.environ.get("POLICYENGINE_DEBUG"):
            raise
        hint = "this is a bug in policyengine; set POLICYENGINE_DEBUG=1 to see where it happened"
        bug = Error(f"unexpected {type(error).__name__}", help=hint)
        output.failure([bug], getattr(parsed, "format", None))
        return 2
    return status


def _as_path(argument: str) -> str:
    """pre-commit appends file names with no `--` before them, and `-x.yaml` is no option."""
    named_like_option = argument.startswith("-") and "." in argument and os.path.isfile(argument)
    return os.path.join(os.curdir, argument) if named_like_option else argument


def _overview(arguments: Sequence[str]) -> int:
    listing = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
    parser = _parser(
        "policyengine",
        "predict what Kubernetes will do with a workload, and whether your policy allows it",
        f"commands:\n{listing}\n\nexample:\n  policyengine check deploy/",
    )
    parser.add_argument("--version", action="version", version=f"policyengine {__version__}")
    parser.add_argument("command", help="one of the commands below")
    word = parser.parse_args(arguments[:1]).command
    hint = did_you_mean(word, COMMANDS) or "`policyengine --help` lists them"
    output.errors([Error(f"there is no command `{word}`", help=hint)])
    return 2


def _parser(name: str, summary: str, epilog: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        name,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=epilog,
        # Asking for the terminal's width would import shutil on every run.
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
        allow_abbrev=False,
    )
