"""The rules of a pool's plan, on clusters on paper."""

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError
from ansible_collections.inplace.infra.plugins.module_utils._k8s.api.resources import NODE, Resource
from ansible_collections.inplace.infra.plugins.module_utils._k8s.placement.work import PlacementWork
from ansible_collections.inplace.infra.plugins.module_utils._k8s.pools.parse import POOL_OPTIONS, PoolOptions
from ansible_collections.inplace.infra.plugins.module_utils._k8s.pools.planner import plan_pool
from ansible_collections.inplace.infra.plugins.module_utils._k8s.pools.tenants import moving_in, moving_out
from ansible_collections.inplace.infra.plugins.module_utils._k8s.pools.work import PoolReading

from tests.sandbox.cluster import daemon_set
from tests.unit.forecast.world import World, bare, needs, node, web

PINNED = {"workloads": [{"namespace": "ns", "name": "web"}], "pin": {"pool": "p"}}
A = {"key": "a", "operator": "Exists", "effect": "NoSchedule"}
UNDO = {"node_selectors": None, "taints": None}
NODE_UNDO = {"kind": "Node", "name": "in", "uid": "in", "added": ["a:NoSchedule"]}


def parsed(**options):
    given = {"node_selectors": "pool=p", "taints": "a:NoSchedule"} | options
    checked = ArgumentSpecValidator(POOL_OPTIONS).validate({k: v for k, v in given.items() if v is not None})
    assert not checked.error_messages
    return PoolOptions.of(checked.validated_parameters)


def plan(world, daemon_sets=(), tenants=(), **given):
    """The targets by name. The pool is the node `in`."""
    options = parsed(**given)
    for each in (*world.objects, *(workload.body for workload in (*daemon_sets, *tenants))):
        each["metadata"]["uid"] = each["metadata"]["name"]
    move = moving_out if options.is_absent else moving_in if options.undone is None else lambda request, _: request
    reading = PoolReading(
        nodes=[Resource(NODE, each) for each in world.objects if each["metadata"]["name"] == "in"],
        daemon_sets=[PlacementWork.of(each, move(options.keeping, options.taints)) for each in daemon_sets],
        tenants=[PlacementWork.of(each, move(options.tenants[0][1], options.taints)) for each in tenants],
        picture=world.picture,
        pods={"in": [each for each in world.objects if each["spec"].get("nodeName") == "in"]},
    )
    planned = plan_pool(reading, options)
    return {target.name: target for target in (*planned.workloads, *planned.nodes)}


def refusals(targets):
    return " ".join(text for target in targets.values() for text in target.refusals)


def two_nodes(*taints, cpu=4):
    return World(node("in", *taints, pool="p", cpu=4), node("out", cpu=cpu))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"taints": "node.kubernetes.io/unschedulable:NoSchedule"}, "belongs to Kubernetes' node controller"),
        ({"taints": "ToBeDeletedByClusterAutoscaler=1:NoSchedule", "state": "absent"}, "the cluster autoscaler"),
        ({"taints": "node.cilium.io/agent-not-ready:NoExecute"}, "a network or storage driver"),
        ({"taints": ["a=1:NoSchedule", "a=2:NoSchedule"]}, "cannot have both"),
        ({"taints": "a=1"}, "key=value:Effect"),
        ({"taints": []}, "from 1 to"),
        ({"taints": "a:PreferNoSchedule", "evict": True}, "could come back"),
        ({"node_selectors": None}, "never read as 'all'"),
        ({"node_selectors": " "}, "never read as 'all'"),
        ({"node_selectors": None, "name": []}, "never read as 'all'"),
        ({"name": "a"}, "either name or node_selectors"),
        ({"pin": {"pool": "p"}}, "Select those too"),
        ({"taints": None}, "from 1 to"),
        ({"taints": [{"key": "a", "effect": "NoSchedule"}]}, "not as a map"),
        ({"taints": "sandbox.gke.io/runtime=gvisor:NoSchedule", "state": "absent"}, "belongs to GKE"),
        ({"undo": [NODE_UNDO]}, "cannot go with node_selectors and taints"),
        (UNDO | {"undo": []}, "undo is empty"),
        (UNDO | {"undo": [NODE_UNDO | {"addde": []}]}, "entry in of undo is not as a run returns it"),
        (UNDO | {"undo": [{"namespace": "ns", "name": "web", "pin": False}]}, "entry web of undo is not"),
        ({"workloads": [{"namespace": "ns"}]}, "never read as 'all'"),
        (PINNED | {"workloads": [{"namespace": "ns", "name": "a", "node_selector": {"pool": "q"}}]}, "different"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(InplaceError, match=words):
        parsed(**options)


def test_a_pin_must_be_on_every_node():
    with pytest.raises(InplaceError, match="that label is not on in"):
        plan(two_nodes(), **PINNED | {"pin": {"pool": "q"}})


def test_an_entry_can_do_without_the_pin():
    options = parsed(**PINNED | {"workloads": [{"namespace": "ns", "name": "a", "pin": False}]})
    assert not options.tenants[0][1].edit.node_selector


def test_only_the_daemon_sets_of_the_pool_roll_and_noexecute_then_spares_them():
    world = two_nodes()
    agent = world.run(daemon_set("agent"), "in", "out")
    elsewhere = world.run(daemon_set("elsewhere", nodeSelector={"kubernetes.io/hostname": "out"}), "out")
    targets = plan(world, [agent, elsewhere], taints="a:NoExecute")
    assert (list(targets), refusals(targets)) == (["agent", "in", "in (clearing)"], "")
    assert not targets["agent"].skippable
    assert "would remove the pods of DaemonSet ns/agent" in refusals(plan(world, taints="a:NoExecute"))
    assert "stay only until its next rollout" in str(plan(world)["in"].notes)


def test_a_taint_that_strands_an_owner_is_refused_unless_it_moves_in():
    world = two_nodes()
    tied = world.run(web(nodeSelector={"pool": "p"}), "in")
    targets = plan(world)
    assert "would strand Deployment ns/web" in refusals(targets)
    assert not targets["in"].skippable
    assert refusals(plan(world, allow_unschedulable=True)) == ""
    assert refusals(plan(world, tenants=[tied], **PINNED)) == ""


def test_evictions_are_forecast_on_the_room_that_the_tenants_free():
    world = two_nodes(cpu=2)
    tenant = world.run(web(**needs(2)), "out")
    world.run(web(name="other", **needs(2)), "in")
    assert "would strand Deployment ns/other" in refusals(plan(world, evict=True))
    targets = plan(world, tenants=[tenant], evict=True, **PINNED)
    assert refusals(targets) == ""
    assert "Downtime: every ready pod of Deployment ns/other is evicted at once." in targets["in (clearing)"].notes


def test_evicted_pods_compete_for_the_room_that_is_left():
    world = two_nodes(cpu=2)
    for name in ("one", "two"):
        world.run(web(name=name, **needs(2)), "in")
    assert refusals(plan(world)) == ""
    assert "Once evicted, 1 pod would find no node with room" in refusals(plan(world, evict=True))


def test_a_pod_that_nothing_replaces_needs_consent():
    world = two_nodes()
    world.objects.append(bare("debug", "in"))
    assert "Set drain_unmanaged" in refusals(plan(world, evict=True))
    assert refusals(plan(world, evict=True, drain_unmanaged=True)) == ""


@pytest.mark.parametrize(("value", "removed"), [("p", ["a:NoSchedule", "pool=p"]), ("q", ["a:NoSchedule"])])
def test_absent_takes_only_what_present_gives(value, removed):
    world = World(node("in", "a:NoSchedule", "b:PreferNoSchedule", pool="p"), node("out", pool="q"))
    own = [A, {"key": "a", "operator": "Exists", "effect": "NoExecute"}]
    tenant = world.run(web(tolerations=own, nodeSelector={"pool": value}), "in" if value == "p" else "out")
    targets = plan(world, tenants=[tenant], state="absent", **PINNED)
    assert [str(change.before) for change in targets["web"].changes] == removed
    assert [str(change.before) for change in targets["in"].changes] == ["a:NoSchedule"]
    assert (targets["in"].stage, targets["web"].stage, refusals(targets)) == (0, 1, "")


@pytest.mark.parametrize("named", ["spot=typo:NoSchedule", "spot:NoExecute", "sopt:NoSchedule"])
def test_absent_warns_of_a_taint_that_it_only_nearly_names(named):
    target = plan(two_nodes("spot:NoSchedule", "example.com/spot:NoSchedule"), state="absent", taints=named)["in"]
    assert (target.changes, [each.warns for each in target.findings]) == ((), [True])
    assert target.notes[0].startswith("spot:NoSchedule stays")


def test_an_undo_takes_only_the_taints_of_its_run_from_only_its_nodes():
    world = two_nodes("a:NoSchedule", "a:NoExecute")
    assert [str(each.before) for each in plan(world, **UNDO, undo=[NODE_UNDO])["in"].changes] == ["a:NoSchedule"]
    assert plan(world, **UNDO, undo=[NODE_UNDO | {"uid": "its forerunner"}]) == {}
    interim = NODE_UNDO | {"added": [], "added_interim": ["a:NoSchedule"]}
    assert not plan(world, **UNDO, undo=[interim])["in"].changes


def test_an_undo_sets_no_taint():
    targets = plan(two_nodes("a:NoSchedule"), **UNDO, undo=[NODE_UNDO | {"removed": ["a=old:NoSchedule"]}])
    assert "That run removed a=old:NoSchedule" in refusals(targets)


def test_an_undo_keeps_a_daemon_set_on_nodes_whose_taints_stay():
    world = two_nodes("a:NoSchedule")
    agent = world.run(daemon_set("agent", tolerations=[A]), "in", "out")
    entry = {"kind": "DaemonSet", "namespace": "ns", "name": "agent", "remove_tolerations": [A]}
    assert "It would leave in, whose taints stay" in refusals(plan(world, tenants=[agent], **UNDO, undo=[entry]))
    assert "whose taints stay" not in refusals(plan(world, tenants=[agent], **UNDO, undo=[entry, NODE_UNDO]))
