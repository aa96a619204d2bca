import os
import signal
import time

import pytest

from policyengine import Error
from policyengine.base import workers


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(workers, "can_fork", lambda: True)
    with workers.Workers([12, 1, 6, 2, 3, 4, 12, 0], 3) as started:
        yield started


def divide(divisors, task):
    time.sleep(divisors[task] / 200)
    return 12 // divisors[task]


def test_answers_keep_the_order_of_the_tasks(pool):
    for _ in range(2):
        assert list(pool.map(divide, 7)) == [1, 12, 2, 6, 4, 3, 1]


def test_a_failure_reaches_the_caller(pool):
    with pytest.raises(ZeroDivisionError):
        list(pool.map(divide, 8))


def last_and_process(state, _):
    time.sleep(0.01)
    return state[-1], os.getpid()


def test_every_process_works_and_hears_the_news(pool):
    list(pool.map(last_and_process, 3))
    pool.tell(list.append, "news")
    lasts, processes = map(set, zip(*pool.map(last_and_process, 12), strict=True))
    assert lasts == {"news"}
    assert len(processes) == 3 and os.getpid() in processes


def answer_at_length(_, task):
    if task == 1:
        time.sleep(0.05)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
    return os.urandom(4_000_000 * task)


def test_a_worker_that_dies_halfway_through_its_answer_is_an_error(pool):
    with pytest.raises(Error, match="killed"):
        for _ in pool.map(answer_at_length, 2):
            time.sleep(0.5)
