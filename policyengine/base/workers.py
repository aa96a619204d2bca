"""Spreads work over processes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from policyengine.base.errors import Error

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

State = TypeVar("State")
News = TypeVar("News")
Answer = TypeVar("Answer")


def allowed_cores() -> int:
    """The cores that this process may use, which in a container are fewer than the host's."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for files in ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        try:
            words = []
            for name in files:
                with open(f"/sys/fs/cgroup/{name}") as file:
                    words += file.read().split()
            quota, period = map(int, words)
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(cores, -(-quota // period))
    return cores


def can_fork() -> bool:
    threading, multiprocessing = sys.modules.get("threading"), sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.current_process().daemon:
        return False
    return sys.platform == "linux" and (threading is None or threading.active_count() == 1)


class Workers(Generic[State]):
    """Calls functions with a shared state in `count` processes, of which this is one.

    Each other process has a pipe of its own, so either side sees at once that the other has died.
    The standard pools share one, and wait for ever on a worker that is killed while it answers.
    """

    def __init__(self, state: State, count: int) -> None:
        self._state = state
        self._count = count
        self._processes: dict[Connection, BaseProcess] = {}

    def __enter__(self) -> Workers[State]:
        return self

    def __exit__(self, *_: object) -> None:
        for pipe, process in self._processes.items():
            process.kill()
            process.join()
            pipe.close()

    def map(self, work: Callable[[State, int], Answer], tasks: int) -> Iterator[Answer]:
        """The answers for the tasks from 0 on, in order. The state says what each task is."""
        if self._count <= 1:
            yield from (work(self._state, task) for task in range(tasks))
            return
        while len(self._processes) < self._count - 1:
            self._start()
        early: dict[int, Any] = {}
        turn = 0
        for task, answer in self._as_completed(work, deque(range(tasks))):
            early[task] = answer
            while turn in early:
                yield early.pop(turn)
                turn += 1

    def tell(self, work: Callable[[State, News], None], news: News) -> None:
        """Changes the state in every process."""
        with _alive():
            for pipe in self._processes:
                pipe.send((work, news))
        work(self._state, news)
        for pipe in self._processes:
            _receive(pipe)

    def _start(self) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context("fork" if can_fork() else "spawn")
        ours, theirs = context.Pipe()
        arguments = self._state, theirs, [ours, *self._processes]
        process = context.Process(target=_serve, args=arguments, daemon=True)
        with theirs, _interrupts_held():
            process.start()
            self._processes[ours] = process

    def _as_completed(
        self, work: Callable[[State, int], Any], waiting: deque[int]
    ) -> Iterator[tuple[int, Any]]:
        from multiprocessing.connection import wait

        sent: dict[Any, deque[int]] = {pipe: deque() for pipe in self._processes}
        while waiting or any(sent.values()):
            # A second task keeps a process busy while this one works, but at the end would lag.
            for pipe, tasks in sent.items():
                while waiting and len(tasks) < (2 if len(waiting) > self._count else 1):
                    tasks.append(waiting.popleft())
                    with _alive():
                        pipe.send((work, tasks[-1]))
            ready = wait([pipe for pipe in sent if sent[pipe]], 0 if waiting else None)
            for pipe in ready:
                yield sent[pipe].popleft(), _receive(pipe)
            if not ready:
                yield (task := waiting.popleft()), work(self._state, task)


def _receive(pipe: Any) -> Any:
    with _alive():
        answer = pipe.recv()
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextlib.contextmanager
def _alive() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        hint = "it may have run out of memory; try --jobs 1"
        raise Error("a worker process was killed", help=hint) from None


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C is the parent's to answer. A process started meanwhile never hears of it."""
    import signal

    if sys.platform == "win32":
        yield
        return
    if not can_fork():
        from multiprocessing import resource_tracker

        # Spawning would start it, which lets the signals through again.
        resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(state: object, pipe: Connection, parents_ends: list[Connection]) -> None:
    for end in parents_ends:
        end.close()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            work, task = pipe.recv()
            try:
                pipe.send(work(state, task))
            except Exception as error:
                pipe.send(error)
