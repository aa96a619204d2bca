"""A session in headless Neovim, set up with the lines in docs/guides/editors.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

RULES = """\
import "shared.policy"
rule   greeting {
when is_web
  when "😀é" != pod.nmae
  note "hello"
}
"""
POD = """\
apiVersion: v1
Kind: Pod
metadata: {name: web}
spec:
  containers:
  - {name: app, image: "app:1", resources: {limits: {cpu: 1, memory: 1Gi}}}
"""


def test_a_session(program, repository, root, tmp_path):
    docs = (root / "docs/guides/editors.md").read_text(encoding="utf-8")
    setup = repository("init.lua", re.search(r"```lua\n(.*?)```", docs, re.DOTALL)[1])
    repository("shared.policy", '# For the web.\nlet is_web = pod.labels["tier"] == "web"\n')
    repository("own.policy", RULES)
    repository("pod.yaml", POD)
    command = repository(
        "bin/policyengine", f'#!/bin/sh\nexec "{sys.executable}" -m policyengine "$@"'
    )
    command.chmod(0o755)
    homes = {f"XDG_{each}_HOME": str(tmp_path / ".home") for each in ("CONFIG", "DATA", "STATE")}
    paths = {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(root)}
    session = Path(__file__).with_name("session.lua")
    ran = subprocess.run(
        [program("nvim"), "--headless", "-n", "-i", "NONE", "-u", setup, "-l", session],
        cwd=tmp_path,
        env=os.environ | homes | paths,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ran.returncode == 0, ran.stderr
    seen = json.loads((tmp_path / "seen.json").read_text(encoding="utf-8"))
    assert seen["encoding"] == "utf-8"
    assert [each["marked"] for each in seen["errors"]] == ["nmae"]
    assert {"name", "qos", "containers"} < set(seen["offered"])
    assert any(line.startswith("name: text") for line in seen["fact"])
    assert seen["token"] == "name"
    assert seen["formatted"][1:3] == ["rule greeting {", "  when is_web"]
    assert seen["definition"] == "is_web"
    assert [each["marked"] for each in seen["findings"]] == ["Kind"]
    assert "QoS class: Guaranteed" in seen["workload"]
    assert seen["fixed"] == POD.replace("Kind", "kind").splitlines()
