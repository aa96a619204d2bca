import random

import pytest

from policyengine.base.errors import Error
from policyengine.model.node import DeviceGroup, Unknown
from tests.fuzzing import mistyped
from tests.nodes.node_documents import HARDWARE, document, node, profile
from tests.nodes.test_load import load

VERSION = "sriovnetwork.openshift.io/v1"


def policy(name, nics, **spec):
    spec = {"resourceName": name, "numVfs": 8, "nicSelector": nics, "nodeSelector": {}} | spec
    return document(VERSION, "SriovNetworkNodePolicy", name, spec=spec)


def state(*groups):
    nics = [
        {"name": f"eth{n}", "pciAddress": f"0000:3b:00.{n}", "vendor": vendor}
        for n, vendor in enumerate(["8086", "8086", "15b3"])
    ]
    spec = {"interfaces": [{"pciAddress": "0000:3b:00.2", "vfGroups": list(groups)}]}
    return document(VERSION, "SriovNetworkNodeState", "n", spec=spec, status={"interfaces": nics})


def functions(*documents, **options):
    (only,) = load(*documents, **options)
    return {name: amount.value for name, amount in only.allocatable.items() if "/" in name}


def test_each_named_nic_gives_its_range():
    both = policy("fh", {"pfNames": ["eth0", "eth1#2-3"]})
    assert functions(both, policy("mh", {"pfNames": ["eth1#4-7"]})) == {
        "openshift.io/fh": 10,
        "openshift.io/mh": 4,
    }


def test_the_smaller_priority_takes_functions_that_two_policies_want():
    first, second = (policy(n, {"pfNames": ["eth0"]}, priority=p) for n, p in [("a", 5), ("b", 9)])
    assert functions(first, second) == {"openshift.io/a": 8}


def test_only_the_state_says_how_many_nics_a_vendor_has():
    intel = policy("fh", {"vendor": "8086"})
    assert not load(intel, node())[0].states("openshift.io/fh")
    applied = state({"resourceName": "rdma", "vfRange": "0-3", "policyName": "rdma"})
    assert functions(intel, node(), applied) == {"openshift.io/fh": 16, "openshift.io/rdma": 4}


def test_a_resource_that_the_node_states_stands_under_any_prefix():
    given = policy("fh", {"pfNames": ["eth0"]})
    assert functions(given, node(more={"intel.com/fh": "6"})) == {"intel.com/fh": 6}
    assert functions(given, node(more={"openshift.io/fh": "0"})) == {"openshift.io/fh": 8}


def test_where_functions_are_attached_is_not_guessed():
    machine = profile(hardware=HARDWARE)
    assert load(policy("fh", {"pfNames": ["eth0"]}), machine)[0].unlocated == {"openshift.io/fh"}
    (hidden,) = load(policy("fh", {"pfNames": ["eth0"]}, excludeTopology=True), machine)
    assert (hidden.devices, Unknown.devices in hidden.unknown) == (
        (DeviceGroup("openshift.io/fh", 8),),
        False,
    )


def test_a_policy_among_the_manifests_reaches_only_the_nodes_that_it_selects():
    found = [policy("fh", {"pfNames": ["eth0"]}, nodeSelector={"pool": "du"}), state()]
    assert functions(node(labels={"pool": "du"}), discovered=found) == {"openshift.io/fh": 8}
    assert functions(node(), discovered=found) == {}
    assert load(discovered=found) == []


def test_a_range_must_rise():
    with pytest.raises(Error, match=r"pfNames\[0\]` must be written with a range"):
        load(policy("fh", {"pfNames": ["eth0#7-0"]}))


def test_a_wrong_value_anywhere_is_a_node_or_an_error():
    nics = {"pfNames": ["eth0#1-2"], "vendor": "8086", "rootDevices": ["0000:3b:00.0"]}
    sound = [policy("fh", nics, priority=3), state({"resourceName": "rdma", "vfRange": "0-3"})]
    dice, refused = random.Random(1), 0
    for _ in range(300):
        sound.reverse()
        try:
            load(mistyped(sound[0], dice), sound[1], node())
        except Error:
            refused += 1
    assert 50 < refused < 300
