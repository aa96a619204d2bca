import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from policyengine.base import cache
from policyengine.base.cache import cached
from tests.cli import process


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("POLICYENGINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_is_kept_by_content(folder):
    assert [
        cached("t", key, lambda v=value: v) for key, value in ((b"a", 1), (b"a", 2), (b"b", 3))
    ] == [1, 1, 3]


def test_damage_anywhere_in_an_entry_is_noticed(folder):
    cached("t", b"a", lambda: "stored")
    (entry,) = folder.iterdir()
    sound = entry.read_bytes()
    for at in (0, 5, len(sound) // 2, len(sound) - 1):
        for damaged in sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]:
            entry.write_bytes(damaged)
            assert cached("t", b"a", lambda: "built") == "built"


def test_another_users_entry_is_not_trusted(folder, monkeypatch):
    cached("t", b"a", lambda: "theirs")
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    assert cached("t", b"a", lambda: "ours") == "ours"


def test_a_directory_that_cannot_be_made_changes_nothing(folder):
    folder.write_text("a file")
    assert cached("t", b"a", lambda: 1) == 1


def test_a_full_disk_changes_nothing_and_leaves_nothing(folder):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        value = cached("t", b"a", lambda: 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (value, list(folder.iterdir())) == (1, [])


def test_a_user_without_a_home_gets_no_cache_in_the_current_directory(write, monkeypatch):
    monkeypatch.delenv("POLICYENGINE_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert (cached("t", b"a", lambda: 1), os.listdir()) == (1, [])


def test_first_runs_at_once_and_a_read_only_directory_change_no_result(folder, root):
    def check(**options):
        ran = process.run("check", root / "examples" / "qos", "--format", "json", **options)
        return ran.returncode, ran.stdout, ran.stderr

    folder.mkdir(0o500)
    uncached = check(preexec_fn=process.unprivileged)
    assert (uncached[0], uncached[2], os.listdir(folder)) == (1, "", [])
    folder.chmod(0o700)
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda _: check(), range(3))) == {uncached}
    assert os.listdir(folder) and not list(folder.glob("tmp*"))
    assert check() == uncached


@pytest.fixture
def package(tmp_path, root):
    """A copy of the package, and a function that says whether it found an entry in the cache."""
    copy = tmp_path / "copy" / "policyengine"
    shutil.copytree(root / "policyengine", copy, ignore=shutil.ignore_patterns("__pycache__"))
    script = "from policyengine.base.cache import cached; cached('t', b'', lambda: print('built'))"

    def is_warm():
        command = [sys.executable, "-c", script]
        return not subprocess.run(command, cwd=copy.parent, capture_output=True, check=True).stdout

    return copy, is_warm


def test_a_change_in_any_folder_that_entries_are_built_from_outdates_them(folder, package):
    copy, is_warm = package
    assert [is_warm(), is_warm()] == [False, True]
    unread = {"cli", "servers", "reports", "engine", "commands", "rules"}
    files = {
        file.parent: file
        for file in copy.rglob("*.*")
        if "__pycache__" not in file.parts and file.relative_to(copy).parts[0] not in unread
    }
    assert {copy / "model" / "topology", copy / "schemas"} <= files.keys()
    for file in [*files.values(), copy / "language" / "grammar.lark"]:
        file.write_bytes(file.read_bytes() + b"\n")
        assert not is_warm(), file


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 5), ("MOST_BYTES", 5_500_000)])
def test_the_oldest_entries_make_room_and_other_files_stay(folder, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    monkeypatch.setattr(cache, "_STORES_PER_PRUNING", 1)
    folder.mkdir()
    (folder / "notes.txt").write_text("the user's")
    for number in range(12):
        cached("t", b"%d" % number, lambda: "x" * 1_000_000)
        for entry in folder.iterdir():
            os.utime(entry, (entry.stat().st_mtime - 10,) * 2)
    assert len(os.listdir(folder)) == 6 and (folder / "notes.txt").exists()
    assert [cached("t", key, lambda: "built")[0] for key in (b"11", b"0")] == ["x", "b"]
