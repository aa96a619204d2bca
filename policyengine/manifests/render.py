"""Charts and kustomizations, rendered by the real `helm` and `kustomize`."""

import os
import re
import subprocess
from collections.abc import Iterable

from policyengine.base.errors import Error
from policyengine.base.files import decode, unreadable
from policyengine.manifests.from_python import PathLike
from policyengine.manifests.inputs.kustomize import (
    KUSTOMIZATION_NAMES,
    kustomization_in,
    secret_lines,
)
from policyengine.manifests.inputs.piece import Piece
from policyengine.manifests.inputs.walk import repository_root
from policyengine.manifests.render_failures import helm_error, kustomize_error
from policyengine.manifests.rendered_names import rendered_name, template_file
from policyengine.model.versions import Version
from policyengine.schema import api_versions

TIMEOUT_SECONDS = 120
_BEFORE_SOURCE = re.compile(rb"^(?=---\r?\n# Source: )", re.MULTILINE)


def render_chart(
    path: PathLike,
    values_files: Iterable[PathLike] = (),
    namespace: str | None = None,
    release: str | None = None,
    version: Version | None = None,
) -> list[Piece]:
    """A piece for each document, named after its template, and all in one scope."""
    chart, values = _existing(path), list(map(_existing, values_files))
    # Left unsaid, the namespace would be that of the user's kubeconfig.
    options = [f"--namespace={namespace or 'default'}", *map(_values_option, values)]
    if version is not None:
        options += [f"--kube-version={version}.{version.patch or 0}"]
        options += [f"--api-versions={name}" for name in _api_versions(version.minor)]
    names = [release] if release else []
    ran = _run(["helm", "template", *options, "--", *names, _local(chart)], chart)
    if ran.returncode:
        raise helm_error(decode(ran.stderr), chart, values)
    how = _variant(values, namespace, release)
    scope = rendered_name(chart, how)
    pieces, line = [], 1
    for content in _BEFORE_SOURCE.split(ran.stdout):
        if content.strip():
            template = decode(content).partition("# Source: ")[2].partition("\n")[0].strip()
            name = rendered_name(template_file(chart, template), how)
            pieces.append(Piece.of(content, name, scope)._replace(line=line, json=False))
        line += content.count(b"\n")
    return pieces


def render_kustomization(path: PathLike) -> list[Piece]:
    """`path` is a directory, or the kustomization file in one."""
    directory = _existing(path)
    if os.path.basename(directory) in KUSTOMIZATION_NAMES:
        directory = os.path.dirname(directory) or os.curdir
    if (found := kustomization_in(directory)) is None:
        raise Error("is not a directory with a `kustomization.yaml`", directory)
    file = os.path.normpath(found)
    ran = _run(["kustomize", "build", _local(directory)], file)
    if ran.returncode:
        raise kustomize_error(decode(ran.stderr), file, secret_lines(directory))
    name = rendered_name(file)
    return [Piece.of(ran.stdout, name, name)] if ran.stdout.strip() else []


def _api_versions(minor: int) -> list[str]:
    """As Helm learns them from a cluster: each version alone, and with each of its kinds."""
    names = set()
    for kind in api_versions.kinds():
        for name, served in api_versions.versions_of(kind).items():
            if served.by(minor) and api_versions.is_on_by_default(name, served):
                names.update([name, f"{name}/{kind}"])
    return sorted(names)


def _existing(path: PathLike) -> str:
    try:
        os.stat(path)
    except OSError as error:
        raise unreadable(os.fspath(path), error) from None
    return os.path.normpath(path)


def _local(path: str) -> str:
    """A path that neither program can take for an option, a URL or a repository."""
    return os.path.join(os.curdir, path)


def _values_option(path: str) -> str:
    """Helm reads the option as a row of CSV."""
    return '--values="' + _local(path).replace('"', '""') + '"'


def _variant(values: list[str], namespace: str | None, release: str | None) -> str:
    """Tells renderings of one chart apart, in words that are the same on every machine."""
    root = repository_root()
    files = ", ".join(os.path.relpath(file, root).replace(os.sep, "/") for file in values)
    parts = ("as", release), ("in", namespace), ("with", files)
    return " ".join(f"{word} {value}" for word, value in parts if value)


def _run(command: list[str], file: str) -> subprocess.CompletedProcess[bytes]:
    program = command[0]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except FileNotFoundError:
        help = "install it, or pipe the rendered manifests to `policyengine check -`"
        raise Error(f"cannot be rendered: `{program}` is not on PATH", file, help=help) from None
    except subprocess.TimeoutExpired:
        problem = f"took longer than the limit of {TIMEOUT_SECONDS} seconds"
    except OSError as error:
        problem = f"cannot be run: {str(error.strerror).lower()}"
    except ValueError:
        problem = "cannot be given a name that holds a null character"
    raise Error(f"cannot be rendered: `{program}` {problem}", file)
