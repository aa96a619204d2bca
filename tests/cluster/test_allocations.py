"""A dry run allocates nothing, so these Services are really created."""

from itertools import product

from policyengine import Engine
from tools.recorders.manifests import manifest


def port(number, protocol="TCP"):
    return {"ports": [{"port": 80, "nodePort": number, "protocol": protocol}]}


def specs(number, address):
    plain = {"ports": [{"port": 80}]}
    local = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    return [
        port(number) | {"type": "NodePort"},
        port(number, "UDP") | {"type": "LoadBalancer"},
        port(number + 1) | local | {"healthCheckNodePort": number},
        plain | {"clusterIP": address},
        plain | {"clusterIP": "None"},
    ]


def test_the_second_service_is_rejected_just_when_the_server_refuses_it(site, namespace):
    engine, path, refused = Engine(), f"/api/v1/namespaces/{namespace}/services", 0
    # The server chooses from above these ports and addresses, while it has a choice.
    for pair in product(specs(30010, "10.96.0.9"), repeat=2):
        services = [manifest("v1", "Service", f"s{n}", spec=spec) for n, spec in enumerate(pair)]
        taken = [site.api.create(path, each).ok for each in services]
        for name in "s0", "s1":
            site.api.delete(f"{path}/{name}")
        assert [each.decision == "admit" for each in engine.check(services).results] == taken
        refused += not all(taken)
    assert refused == 10
