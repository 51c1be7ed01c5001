"""The forecast of one rollout, rule by rule. tests/integration/forecast holds it against a real cluster."""

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._k8s.forecast.prospect import Forecast, Prospect

from tests.sandbox.cluster import daemon_set, deployment, stateful_set
from tests.unit.forecast.world import (
    HOST,
    World,
    apart,
    bare,
    disk,
    mounting,
    near,
    needs,
    node,
    recreated,
    said,
    spread,
    thing,
    web,
)

PORT = needs(port=80)
NEW_POOL = {"nodeSelector": {"pool": "new"}}
CLAIMS = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}


def surging(**pod):
    return daemon_set("web", {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}, **pod)


def argo(replicas, strategy, **pod):
    return deployment("web", replicas, {"strategy": strategy}, **pod) | {"kind": "Rollout"}


def quota(hard, used, **spec):
    return thing("ResourceQuota", "team", spec={"hard": hard, **spec}, status={"used": used})


def only_on(name):
    terms = [{"matchExpressions": [{"key": HOST, "operator": "In", "values": [name]}]}]
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}


@pytest.mark.parametrize(
    ("manifest", "nodes", "words"),
    [
        (
            web(2, **PORT),
            ["one", "two"],
            ["will deadlock", "host port 80", "Set maxUnavailable to 1 and maxSurge to 0"],
        ),
        (web(1, **PORT), ["one"], None),
        (web(3, **PORT), ["one", "two", ""], ["will stall", "room for 2 of 3 pods"]),
        (web(2, unavailable=1, **PORT), ["one", "two"], None),
        (web(2, unavailable="50%", **PORT), ["one", "two"], None),
        (web(2, surge=0, unavailable="10%", **PORT), ["one", "two"], None),
        (web(2, hostNetwork=True, containers=[{"ports": [{"containerPort": 53}]}]), ["one", "two"], ["host port 53"]),
        (recreated(2, **PORT), ["one", "two"], None),
        (web(1, **apart(key="zone")), ["one"], ["will deadlock", "its anti-affinity on zone"]),
        (web(1, **apart(key="rack")), ["one"], None),
        (web(1, **apart(key="zone", matchLabelKeys=["pod-template-hash"])), ["one"], None),
        (web(1, **apart(key="zone", namespaces=["other"])), ["one"], None),
        (web(1, **apart("db", "zone")), ["one"], None),
        (web(2, **needs("40")), ["one", "two"], ["will deadlock", "a lack of free cpu"]),
        (web(2, **needs("32")), ["one", "two"], None),
        (web(1, **near("db")), [""], ["room for 0 of 1 pod", "its pod affinity"]),
        (web(1, **near()), ["one"], None),
        (web(1, nodeSelector={"zone": "none"}), [""], ["will stall", "no node matches"]),
        (surging(**PORT), ["one", "two"], ["will deadlock", "host port 80"]),
        (daemon_set("web", **PORT), ["one", "two"], None),
        (stateful_set("web", 2, **PORT), ["one", "two"], None),
        (argo(2, {"blueGreen": {}}, **PORT), ["one", "two"], ["will deadlock"]),
        (argo(2, {"canary": {"maxUnavailable": 1}}, **PORT), ["one", "two"], None),
        (
            argo(2, {"canary": {"maxUnavailable": 1, "trafficRouting": {"smi": {}}}}, **PORT),
            ["one", "two"],
            ["deadlock"],
        ),
    ],
)
def test_on_two_nodes_in_one_zone(manifest, nodes, words):
    world = World(node("one", zone="z"), node("two", zone="z"))
    said(world.forecast(world.run(manifest, *nodes)), "stalls" if words else "finishes", *words or ())


@pytest.mark.parametrize(
    ("manifest", "fewest"),
    [
        (web(3), 3),
        (web(4), 3),
        (web(4, unavailable="100%"), 0),
        (recreated(3), 0),
        (stateful_set("web", 3), 2),
        (stateful_set("web", 3, {"updateStrategy": {"type": "OnDelete"}}), 3),
        (daemon_set("web", {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "30%"}}}), 2),
        (surging(), 4),
    ],
)
def test_the_fewest_available_pods(manifest, fewest):
    world = World(*map(node, "abcd"))
    workload = world.run(manifest, *"abcd"[: manifest["spec"].get("replicas", 4)])
    assert world.forecast(workload) == Forecast(Prospect.FINISHES, min_available=fewest)


def test_a_daemon_set_loses_at_once_the_pods_on_nodes_that_it_leaves():
    world = World(node("a"), node("b"), node("c", pool="new"))
    on_delete = world.run(daemon_set("web", {"updateStrategy": {"type": "OnDelete"}}), *"abc")
    assert world.forecast(on_delete, **NEW_POOL).min_available == 1


def test_a_gained_node_breaks_the_deadlock():
    world = World(node("one"), node("two", "a:NoSchedule"))
    said(world.forecast(world.run(web(1, **PORT), "one")), "finishes")


@pytest.mark.parametrize(("costs", "prospect"), [("00", "may_stall"), ("01", "finishes"), ("10", "stalls")])
def test_which_old_pod_goes_first_can_decide(costs, prospect):
    world = World(node("in", pool="new"), node("free", pool="new"), node("out"))
    workload = world.run(web(2, **PORT), "in", "out")
    for pod, cost in zip(world.objects[-2:], costs, strict=True):
        pod["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": cost}
    said(world.forecast(workload, **NEW_POOL), prospect)


def test_another_pod_keeps_it_out_by_port_or_by_its_own_anti_affinity():
    udp = {"containers": [{"ports": [{"hostPort": 80, "protocol": "UDP"}]}]}
    for neighbour, words in [
        (PORT, ["host port 80"]),
        (udp, None),
        (apart(namespaceSelector={}), ["the anti-affinity of Pod other/db"]),
        (apart(), None),
    ]:
        world = World(node("old"), node("new", pool="new"), bare("db", "new", "other", **neighbour))
        forecast = world.forecast(world.run(web(1, **PORT), "old"), **NEW_POOL)
        said(forecast, "stalls" if words else "finishes", *words or ())


@pytest.mark.parametrize(("policy", "prospect"), [("Ignore", "stalls"), ("Honor", "finishes")])
def test_a_tainted_zone_still_counts_for_spread(policy, prospect):
    world = World(node("a", zone="1"), node("b", "b:NoSchedule", zone="2"))
    said(world.forecast(world.run(recreated(3, **spread("zone", nodeTaintsPolicy=policy)), *"aab")), prospect)


def test_a_rollout_can_finish_in_a_state_that_it_could_not_reach_again():
    world = World(node("a", zone="1"), node("b", "b:NoSchedule", zone="2"))
    workload = world.run(web(2, **spread("zone", maxSkew=1)), "b", "b")
    said(world.forecast(workload), "finishes", "a pod that is lost later may not be replaced", "spread over zone")


@pytest.mark.parametrize("keys", [["zone"], [HOST], ["zone", HOST]])
def test_a_large_spread_rollout_is_still_decided(keys):
    world = World(*(node(f"n{number}", zone=str(number % 3)) for number in range(300)))
    said(world.forecast(world.run(web(90, **spread(*keys)), *(f"n{number}" for number in range(90)))), "finishes")


def test_a_large_tight_rollout_is_still_decided():
    world = World(*(node(f"n{number}", cpu=2 + number % 2) for number in range(200)))
    nodes = [f"n{number}" for number in range(200) for _ in range(2 + number % 2)]
    said(world.forecast(world.run(web(500, 1, 1, **needs("1")), *nodes)), "finishes")


@pytest.mark.parametrize("tie", [only_on("old"), {"labels": {"failure-domain.beta.kubernetes.io/zone": "1__3"}}])
def test_a_volume_keeps_its_pod_from_moving(tie):
    zones = [{"topology.kubernetes.io/zone": zone} for zone in "12"]
    world = World(node("old", **zones[0]), node("new", pool="new", **zones[1]), *disk("data-web-0", **tie))
    workload = world.run(stateful_set("web", 1, CLAIMS), "old")
    said(world.forecast(workload, **NEW_POOL), "stalls", "no room for web-0", "the volume of the claim data-web-0")
    said(world.forecast(workload), "finishes")


def test_a_partition_spares_the_pod_that_cannot_move():
    volumes = (*disk("data-web-0", **only_on("old")), *disk("data-web-1"))
    world = World(node("old"), node("new", pool="new"), *volumes)
    manifest = stateful_set("web", 2, CLAIMS | {"updateStrategy": {"rollingUpdate": {"partition": 1}}})
    said(world.forecast(world.run(manifest, "old", "old"), **NEW_POOL), "finishes")


@pytest.mark.parametrize(
    ("build", "mode", "driver", "change", "prospect", "words"),
    [
        (web, "ReadWriteOnce", {}, {}, "may_stall", "ReadWriteOnce disk"),
        (web, "ReadWriteOnce", {}, NEW_POOL, "stalls", "will deadlock"),
        (web, "ReadWriteOnce", {"attachRequired": False}, NEW_POOL, "finishes", ""),
        (web, "ReadWriteMany", {}, NEW_POOL, "finishes", ""),
        (web, "ReadWriteOncePod", {}, {}, "stalls", "ReadWriteOncePod claim data"),
        (recreated, "ReadWriteOncePod", {}, NEW_POOL, "finishes", ""),
    ],
)
def test_access_modes(build, mode, driver, change, prospect, words):
    world = World(node("old"), node("new", pool="new"), *disk("data", mode), thing("CSIDriver", "disks", spec=driver))
    said(world.forecast(world.run(build(1, **mounting("data")), "old"), **change), prospect, words)


@pytest.mark.parametrize(
    ("limit", "pace", "prospect"),
    [
        (quota({"pods": "2"}, {"pods": "2"}), (1, 0), "stalls"),
        (quota({"pods": "3"}, {"pods": "2"}), (1, 0), "finishes"),
        (quota({"pods": "2"}, {"pods": "2"}), (0, 1), "finishes"),
        (quota({"pods": "2"}, {"pods": "2"}), (1, 1), "may_stall"),
        (quota({"cpu": "2500m"}, {"cpu": "2"}), (1, 0), "stalls"),
        (quota({"limits.memory": "9Gi"}, {}), (0, 1), "stalls"),
        (quota({"pods": "0"}, {}, scopes=["BestEffort"]), (1, 0), "finishes"),
        (quota({"services": "0"}, {}), (1, 0), "finishes"),
    ],
)
def test_quotas(limit, pace, prospect):
    world = World(node("a"), limit)
    words = [] if prospect == "finishes" else ["the ResourceQuota team"]
    said(world.forecast(world.run(web(2, *pace, **needs("1")), "a", "a")), prospect, *words)


def test_a_terminating_pod_gives_up_its_room_and_its_quota():
    leaving = bare("job", "a", **needs("60"))
    leaving["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    world = World(node("a"), leaving, quota({"pods": "2"}, {"pods": "2"}))
    said(world.forecast(world.run(web(1, **needs("4")), "a")), "finishes")


@pytest.mark.parametrize(
    ("manifest", "prospect"),
    [
        (web(2), "finishes"),
        (web(2, unavailable=1, **apart(key="zone")), "stalls"),
        (web(2, tolerations=[{"operator": "Exists"}]), "may_stall"),
        (recreated(2), "stalls"),
        (stateful_set("web", 2), "stalls"),
        (daemon_set("web"), "stalls"),
        (daemon_set("web", {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}), "finishes"),
    ],
)
def test_a_pod_on_a_dead_node(manifest, prospect):
    world = World(node("up", zone="1"), node("down", ready=False, zone="2"), node("spare", zone="2"))
    said(world.forecast(world.run(manifest, "up", "down"), nodeSelector={}), prospect)


def test_a_waiting_pod_may_take_the_room_that_an_old_one_leaves():
    for its_needs, prospect in (("40", "may_stall"), ("100", "finishes")):
        world = World(node("a"), bare("batch", "", **needs(its_needs)))
        said(world.forecast(world.run(recreated(1, **needs("40")), "a")), prospect)


def test_a_pod_that_is_not_ready_casts_doubt_on_its_successors():
    world = World(node("a"))
    workload = world.run(web(1), "a")
    world.objects[-1]["status"] = {}
    said(world.forecast(workload), "may_stall", "not ready now (web-0)", "If they are only starting, wait")


def test_undoing_a_stalled_rollout_is_not_called_a_deadlock():
    world = World(node("a"))
    world.run(web(1, **PORT), "a")
    stuck = World().run(web(1, **PORT, **NEW_POOL), "", "")
    stuck.body["status"]["updatedReplicas"] = 1
    world.objects[-1]["spec"]["tolerations"] = [
        {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for name in ("not-ready", "unreachable")
    ]
    said(world.forecast(stuck, nodeSelector={}), "unknown", "an earlier rollout is unfinished")


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        ({"schedulerName": "volcano"}, "the scheduler volcano"),
        ({"schedulingGates": [{"name": "queue"}]}, "scheduling gates"),
        ({"resourceClaims": [{"name": "gpu"}]}, "resource claims"),
        ({"nodeName": "a"}, "a fixed nodeName"),
        (mounting("missing"), "no volume is bound to the claim missing"),
        ({"runtimeClassName": "missing"}, "RuntimeClass missing"),
    ],
)
def test_what_is_not_modelled_is_unknown(pod, words):
    world = World(node("a"))
    said(world.forecast(world.run(web(1, **pod))), "unknown", words)


@pytest.mark.parametrize(("nodes", "fewest"), [(["", "a", "a"], 1), (["a", "a", ""], 2)])
def test_a_parallel_stateful_set_stops_its_last_pod_even_while_another_is_down(nodes, fewest):
    world = World(node("a"))
    workload = world.run(stateful_set("web", 3, {"podManagementPolicy": "Parallel"}), *nodes)
    assert world.forecast(workload).min_available == fewest


def test_a_waiting_pod_that_a_partition_spares_holds_up_the_rest():
    world = World(node("a"))
    manifest = stateful_set("web", 2, {"updateStrategy": {"rollingUpdate": {"partition": 1}}})
    said(world.forecast(world.run(manifest, "", "a")), "may_stall", "web-0")
