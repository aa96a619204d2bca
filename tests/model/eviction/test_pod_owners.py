import pytest

from policyengine.base.errors import Error
from policyengine.model.eviction.pod_owners import GENERATED_POD, Owners
from policyengine.model.eviction.usage import PodStats

LONG = "a-name-so-long-that-the-hash-is-cut-short-by-the-limit"
LONGER = f"x{LONG}-and-more"


@pytest.fixture
def owners():
    found = Owners()
    for kind, name in [
        ("Deployment", "web"),
        ("Deployment", "web-api"),
        ("Deployment", LONG),
        ("DaemonSet", LONGER),
        ("StatefulSet", "db"),
        ("DaemonSet", "agent"),
        ("CronJob", "backup"),
        ("Job", "shards"),
        ("CloneSet", "clones"),
    ]:
        found.add(kind, name, None, name)
    found.add("Pod", "etcd", "kube-system", "etcd")
    found.add("Pod", "db-9", None, "bare")
    found.add(GENERATED_POD, "task", None, "task")
    return found


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("web-7d4b9c6f5d-x7k2p", "web"),
        ("web-api-5f6c8d9b7-q2w4z", "web-api"),
        ("web-0", "web"),
        ("db-12", "db"),
        ("db-9", "bare"),
        ("taskx7k2p", "task"),
        ("agent-x7k2p", "agent"),
        ("backup-29014560-x7k2p", "backup"),
        ("backup-29014560-3-x7k2p", "backup"),
        ("shards-3-x7k2p", "shards"),
        ("clones-x7k2p", "clones"),
        (f"{LONG}-7d4b9c6f5d-"[:58] + "x7k2p", LONG),
        (LONGER[:58] + "x7k2p", LONGER),
        ("etcd-node-1", "etcd"),
        ("agent-cache", None),
        ("web-worker-x7k2p", None),
        ("web-worker-7d4b9c6f5d-x7k2p", None),
        ("db-x7k2p", None),
    ],
)
def test_a_name_leads_to_its_workload(owners, name, owner):
    assert owners.of(PodStats(name, "kube-system", 0, "node-1")) == owner


def test_namespaces_tell_namesakes_apart():
    owners = Owners()
    for namespace in ("prod", "staging"):
        owners.add("StatefulSet", "db", namespace, namespace)
    assert owners.of(PodStats("db-0", "staging", 0)) == "staging"
    assert owners.of(PodStats("db-0", "test", 0)) is None
    with pytest.raises(Error, match="`db-0` fits 2 of the workloads"):
        owners.of(PodStats("db-0", None, 0))
