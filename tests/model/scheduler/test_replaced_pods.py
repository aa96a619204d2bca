import pytest

from policyengine import Engine, node_profiles
from tests.model.scheduler.clusters import running, workload

GPU = "nvidia.com/gpu"


def description(*pods):
    rows = (f"  {name.replace('/', '  ')}  1 (25%)  0 (0%)  0 (0%)  0 (0%)  3d" for name in pods)
    return "\n".join(
        [
            "Name: a",
            f"Allocatable:\n  cpu: 4\n  memory: 8Gi\n  pods: 110\n  {GPU}: 3",
            f"Non-terminated Pods: ({len(pods)} in total)",
            "  Namespace  Name  CPU Requests  CPU Limits  Memory Requests  Memory Limits  Age",
            *rows,
            f"Allocated resources:\n  cpu  {len(pods)} (75%)  0 (0%)\n  {GPU}  3  3\n",
        ]
    )


def web(namespace):
    return [f"{namespace}/web-6d4b75cb6d-x7k2{last}" for last in "pqr"]


@pytest.fixture
def placed(write):
    def count(pods, *objects):
        path = write("a.txt", description(*pods))
        found = set()
        for nodes in path, [each.data for each in node_profiles([path])]:
            engine = Engine(nodes=nodes, complete_context=True)
            placements = engine.place(objects)
            assert placements.exit_status == engine.check(objects).exit_status
            found.add(sum(bool(each.node) for each in placements.arrivals))
        (only,) = found
        return only

    return count


def test_a_workload_takes_the_room_of_its_own_running_pods(placed):
    assert placed(web("default"), workload("web", 4)) == 4
    assert placed(web("default"), workload("web", 3, cpu=2)) == 2
    assert placed(web("default"), workload("db", 3)) == 1


def test_so_it_does_their_devices(placed):
    item = workload("web", 3)
    item["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {GPU: 1}
    assert placed(web("default"), item) == 3


def test_namesakes_in_other_namespaces_keep_theirs(placed):
    elsewhere = workload("web", 4)
    elsewhere["metadata"]["namespace"] = "staging"
    assert placed(web("shop"), elsewhere) == 1
    assert placed(web("shop"), workload("web", 4)) == 4
    assert placed([*web("shop")[:2], *web("default")[:1]], workload("web", 4)) == 2


def test_a_pod_that_was_exported_too_is_taken_off_once(placed):
    pod = running("web-6d4b75cb6d-x7k2p", "a", app="web", owner="ReplicaSet/web-6d4b75cb6d")
    assert placed([web("default")[0], "default/a", "default/b"], workload("web", 4), pod) == 2
