"""Tells a server whether the files that it built something from have changed."""

import os
from collections.abc import Iterable

from policyengine.manifests.inputs.walk import stamp

Stamps = dict[str, tuple[int, ...] | None]


def stamps(paths: Iterable[str]) -> Stamps:
    """Of each path, and of the files below it that are not hidden.

    Links to files are followed, which is how the kubelet swaps a mounted ConfigMap or Secret.
    """
    files = []
    for path in paths:
        files.append(path)
        for folder, folders, names in os.walk(path):
            folders[:] = (name for name in folders if name[0] != ".")
            files += (os.path.join(folder, name) for name in names if name[0] != ".")
    return {file: stamp(file) for file in files}
