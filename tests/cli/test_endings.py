"""However a run is cut short, it gives the right status and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cli import process
from tests.objects import pod

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")

POD = json.dumps(pod())


@pytest.fixture
def spools(tmp_path, monkeypatch):
    (tmp_path / "spools").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spools"))
    return tmp_path / "spools"


@pytest.fixture
def running(write, spools):
    """A long run on standard input, and the two workers beside it."""
    with (
        open(write("many.yaml", f"---\n{POD}\n" * 100_000)) as stream,
        subprocess.Popen(
            [*process.COMMAND, "check", "-", "--jobs", "3", "--select", "qos"],
            stdin=stream,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=process.in_the_foreground,
        ) as run,
    ):
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
        while len(workers := children.read_text().split()) < 2:
            assert run.poll() is None
            time.sleep(0.005)
        assert os.listdir(spools)
        yield run, list(map(int, workers))


def ending(run):
    """The pipes close only when the workers, which hold them too, have gone."""
    out, err = run.communicate(timeout=60)
    return run.returncode, out + err


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGTERM)],
)
def test_a_signal_stops_the_workers_and_removes_the_spool(running, spools, send, number):
    send(running[0].pid, number)
    assert (*ending(running[0]), os.listdir(spools)) == (128 + number, b"", [])


def test_workers_do_not_outlive_a_killed_run(running):
    running[0].kill()
    assert ending(running[0]) == (-signal.SIGKILL, b"")


def test_a_killed_worker_is_an_error(running, spools):
    run, workers = running
    os.kill(workers[0], signal.SIGKILL)
    status, said = ending(run)
    assert (status, os.listdir(spools)) == (2, [])
    assert said.startswith(b"error: a worker process was killed")


def test_ctrl_c_while_the_command_loads_prints_nothing(write):
    write("argparse.py", "import os, time\nos.kill(os.getpid(), 2)\ntime.sleep(60)\n")
    command = [sys.executable, "-m", "policyengine", "check", "."]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=process.in_the_foreground, **pipes) as run:
        assert ending(run) == (130, b"")


def test_ctrl_c_ends_a_wait_for_input(write):
    os.mkfifo("slow.yaml")
    command = [*process.COMMAND, "check", "slow.yaml"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        subprocess.Popen(command, preexec_fn=process.in_the_foreground, **pipes) as run,
        open("slow.yaml", "w"),
    ):
        run.send_signal(signal.SIGINT)
        assert ending(run) == (130, b"")


@pytest.mark.parametrize(("stream", "text"), [("stdout", POD), ("stderr", "a: [")])
def test_a_closed_pipe_ends_quietly(stream, text):
    reader, writer = os.pipe()
    os.close(reader)
    ran = process.run("check", "-", input=text, **{stream: writer})
    os.close(writer)
    assert (ran.returncode, ran.stdout or ran.stderr or "") == (141, "")


@pytest.mark.parametrize(("descriptor", "status"), [(0, 2), (1, 0), (2, 0)])
def test_a_standard_stream_may_be_missing(descriptor, status):
    ran = process.run("check", "-", input=POD, preexec_fn=lambda: os.close(descriptor))
    assert (ran.returncode, "Traceback" in ran.stderr) == (status, False)


def test_a_report_that_cannot_be_written_fails_the_run():
    with open("/dev/full", "w") as full:
        ran = process.run("check", "-", input=POD, stdout=full)
        assert (ran.returncode, ran.stderr.strip()) == (2, "error: No space left on device")
        assert process.run("check", "-", input=POD, stdout=full, stderr=full).returncode == 2


def test_a_stream_that_cannot_be_spooled_names_the_cause(spools):
    ran = process.run("check", "-", input=POD * 10_000, preexec_fn=process.full_disk)
    assert (ran.returncode, os.listdir(spools)) == (2, [])
    assert "temporary directory" in ran.stderr


def test_what_cannot_be_read_does_not_hide_the_rest(write):
    for name in "locked.json", "locked/a.json", "open.json":
        write(name, pod())
    os.chmod("locked.json", 0)
    os.chmod("locked", 0)
    os.symlink("loop.json", "loop.json")
    ran = process.run("check", "--format", "json", preexec_fn=process.unprivileged)
    os.chmod("locked", 0o700)
    report = json.loads(ran.stdout)
    assert (ran.returncode, report["summary"]["admit"]) == (2, 1)
    names = sorted(os.path.basename(error["file"]) for error in report["errors"])
    assert names == ["locked", "locked.json", "loop.json"]
