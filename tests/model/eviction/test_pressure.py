import pytest

from policyengine.base.errors import Error
from policyengine.model.eviction.pressure import admitted_under, relieve, triggers
from policyengine.model.eviction.signals import SIGNALS
from policyengine.model.eviction.usage import Level
from policyengine.model.kubelet.config import read_kubelet
from policyengine.model.versions import Version
from tests.model.eviction.builders import GI, MI, container, memory, pod

MEMORY = SIGNALS["memory.available"]
SOFT = {
    "evictionSoft": {"memory.available": "500Mi"},
    "evictionSoftGracePeriod": {"memory.available": "1m"},
}


def watched(config, signal=MEMORY, layout="single"):
    return triggers(read_kubelet(config, Version()), signal, layout)


def victims(config, available, freed, doomed=0):
    level = Level(available * MI, 8 * GI)
    rounds = relieve(watched(config), level, [each * MI for each in freed], doomed)
    return [list(each.victims) for each in rounds]


def test_a_threshold_is_met_only_below_it():
    assert victims({}, 100, [10]) == []
    assert victims({}, 99, [10]) == [[0]]


def test_evictions_stop_at_the_threshold_plus_the_minimum_reclaim():
    assert victims({}, 50, [20, 30, 400, 600]) == [[0, 1]]
    reclaim = {"evictionMinimumReclaim": {"memory.available": "400Mi"}}
    assert victims(reclaim, 50, [20, 30, 400, 600]) == [[0, 1, 2]]


def test_a_soft_threshold_takes_more_only_if_it_is_still_met():
    assert victims(SOFT, 50, [100, 200, 200, 200]) == [[0], [1, 2]]
    assert victims(SOFT, 50, [450, 200]) == [[0]]
    assert victims(SOFT, 300, [450, 200]) == [[0]]


def test_pods_past_a_storage_limit_all_go():
    assert victims({}, 50, [100, 100, 100], doomed=2) == [[0, 1]]


def test_containerfs_takes_the_threshold_of_its_disk():
    signal = SIGNALS["containerfs.available"]
    assert watched({}, signal, "separate imagefs")[0].threshold.text == "15%"
    assert watched({}, signal, "split imagefs")[0].threshold.text == "10%"


def test_a_share_needs_a_capacity():
    with pytest.raises(Error, match="`10%` is a share"):
        relieve(watched({}, SIGNALS["nodefs.available"]), Level(GI, None), [])


@pytest.mark.parametrize(
    ("newcomer", "daemon", "under_memory", "under_others"),
    [
        (pod(), False, False, False),
        (pod(), True, True, False),
        (pod(tolerations=[{"operator": "Exists"}]), False, True, False),
        (pod(tolerations=[{"operator": "Exists", "effect": "NoExecute"}]), False, False, False),
        (pod(container(requests=memory("1Mi"))), False, True, False),
        (pod(priority=2_000_000_000), False, True, True),
    ],
)
def test_admission_under_pressure(newcomer, daemon, under_memory, under_others):
    for signal in SIGNALS.values():
        expected = under_memory if signal is MEMORY else under_others
        assert admitted_under(signal, newcomer, daemon) is expected


def test_a_soft_threshold_needs_its_grace_period():
    """Flags may give the one while the other is in a file that was not supplied."""
    with pytest.raises(Error, match=r"grace period of the soft threshold on `memory\.available`"):
        watched({"evictionSoft": SOFT["evictionSoft"]})


def test_a_grace_period_is_read_as_go_reads_it():
    assert watched(SOFT | {"evictionSoftGracePeriod": {"memory.available": "+1.5m"}})[1].grace == 90
