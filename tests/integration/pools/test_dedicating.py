"""Dedicating a pool and releasing it, on the real control plane."""

import json

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError

from tests.integration.pools.support import NO_EXECUTE, NO_SCHEDULE, OTHERS, POOL
from tests.integration.tolerations.support import has_key, pod_spec, running
from tests.sandbox.cluster import budget, deployment, pod
from tests.sandbox.cluster.front import answering, lost
from tests.sandbox.tasks import notes, statuses, succeeded


def updated(result):
    return [name for name, status in statuses(result).items() if status == "updated"]


def test_limits_keep_the_order_of_the_stages_and_one_approval_covers_every_part(cluster, busy_pool):
    pool, job = busy_pool, {"taints": [NO_EXECUTE], "evict": True, **busy_pool.tenants("ingress")}
    preview = succeeded(pool.task(check=True, **job))
    assert [(target["stage"], target["name"]) for target in preview["targets"]] == [
        ("daemon_sets", "agent"),
        ("workloads", "ingress"),
        *(("taints", name) for name in POOL),
        *(("clearing", f"{name} (clearing)") for name in POOL),
    ]
    assert f"Deployment {cluster.namespace}/shop" in notes(preview)
    assert pool.task(deadline=0, **job)["remaining"] == 6
    assert cluster.writes() == []

    for target in preview["targets"]:
        result = succeeded(pool.task(max_targets=1, expect_plan=preview["approval"], **job))
        assert updated(result) == [target["name"]]
        assert ("interim NoSchedule" in str(result["warnings"])) == (NO_SCHEDULE in str(pool.taints()))
    assert pool.taints() == [[NO_EXECUTE]] * 2
    assert (pool.nodes_of("agent"), pool.nodes_of("shop")) == ({*POOL, *OTHERS}, {*OTHERS})
    assert pool.nodes_of("ingress") <= {*POOL}
    assert not pool.has_markers()
    assert 403 not in {each.code for each in cluster.requests(pool.applier)}

    mark = cluster.mark()
    assert not succeeded(pool.task(**job))["changed"]
    assert cluster.writes(since=mark) == []

    assert updated(succeeded(pool.task(state="absent", **job))) == [*POOL, "ingress"]
    assert pool.taints() == [[], []]
    assert not {"tolerations", "nodeSelector"} & pod_spec(cluster, "ingress").keys()
    assert not pool.task(state="absent", **job)["changed"]


def undone(pool, result, **options):
    return pool.task(undo=result["undo"], node_selectors=None, taints=None, **options)


def test_the_playbook_undo_takes_back_a_record_of_the_playbook(cluster, busy_pool, play, tmp_path):
    def templates():
        return [pod_spec(cluster, "agent", "DaemonSet"), pod_spec(cluster, "ingress")]

    before, env, record = templates(), cluster.env(busy_pool.applier), tmp_path / "run.json"
    answers = {"node_selectors": "pool=infra", "taints": NO_EXECUTE}
    answers |= {"all_namespaces": True, "workloads": "ingress", "pin": "pool=infra", "evict": True}
    play("inplace.infra.dedicate_node_pool", env=env, extra_vars=answers | {"inplace_report": str(record)}).succeeded()
    assert busy_pool.taints() == [[NO_EXECUTE]] * 2

    mark = cluster.mark()
    run = play("inplace.infra.undo", env=env, extra_vars={"undo_record": str(record)}).succeeded()
    assert (busy_pool.taints(), templates(), busy_pool.has_markers()) == ([[], []], before, False)
    assert "The pods that were evicted do not move back." in run.output
    order = dict.fromkeys(each.resource for each in cluster.writes(since=mark))
    assert list(order) == ["nodes", "deployments", "daemonsets"]
    assert not succeeded(undone(busy_pool, json.loads(record.read_text())["result"]))["changed"]


def test_the_playbook_releases_the_nodes_alone_and_names_its_own_variables(cluster, pool, play):
    succeeded(pool.task())
    env, answers = cluster.env(pool.applier), {"node_selectors": "pool=infra", "taints": NO_SCHEDULE}
    run = play("inplace.infra.dedicate_node_pool", env=env, extra_vars=answers | {"workloads": "web"})
    assert "Give either workload_namespace or all_namespaces" in run.result["msg"]
    play("inplace.infra.dedicate_node_pool", env=env, extra_vars=answers | {"pool_state": "absent"}).succeeded()
    assert pool.taints() == [[], []]


def test_a_run_that_stopped_at_its_interim_taints_is_undone_and_a_release_is_not(pool):
    stopped = succeeded(pool.task(taints=[NO_EXECUTE], max_targets=2))
    assert pool.taints() == [[NO_SCHEDULE]] * 2
    succeeded(undone(pool, stopped))
    assert (pool.taints(), pool.has_markers()) == ([[], []], False)

    succeeded(pool.task())
    assert "An undo sets no taint" in undone(pool, succeeded(pool.task(state="absent")))["msg"]


def test_a_daemon_set_among_the_workloads_is_planned_once_on_its_own_terms(cluster, busy_pool):
    entry = {"namespace": cluster.namespace, "kind": "ds", "name": "agent", "pin": False, "tolerations": ["spot"]}
    preview = succeeded(busy_pool.task(check=True, workloads=[entry], pin={"pool": "infra"}))
    (agent,) = (target for target in preview["targets"] if target["name"] == "agent")
    assert (agent["stage"], [change["after"] for change in agent["changes"]]) == ("workloads", ["spot", NO_SCHEDULE])


def test_a_rollout_that_fails_leaves_the_nodes_alone(cluster, busy_pool):
    cluster.never_ready(lambda pod: has_key("dedicated")(pod) and "ingress" in pod["metadata"]["name"])
    succeeded(busy_pool.task(max_targets=1))
    result = busy_pool.task(evict=True, wait_timeout=3, **busy_pool.tenants("ingress"))
    assert "The run stopped while rolling the workloads. Still to do: ingress, infra-1, infra-2," in result["msg"]
    assert busy_pool.taints() == [[], []]
    assert "nodeSelector" not in pod_spec(cluster, "ingress")


def test_a_budget_that_allows_nothing_holds_noexecute_back_and_absent_removes_the_twin(cluster, pool):
    cluster.create(budget("db", maxUnavailable=0))
    running(cluster, deployment("db", nodeSelector={"kubernetes.io/os": "linux"}))
    (before,) = cluster.pods("db")
    pool.add_others()
    job = {"name": [before["spec"]["nodeName"]], "node_selectors": None, "taints": [NO_EXECUTE]}
    refused = pool.task(**job)
    assert "NoExecute would remove the pods of Deployment" in refused["msg"]
    assert "no pod to evict" not in notes(refused)
    assert cluster.writes() == []

    result = pool.task(evict=True, drain_timeout=1, **job)
    assert "would block the drain now" in notes(result)
    assert "was not cleared within 1 s" in result["msg"]
    assert f"An interim NoSchedule taint keeps new pods off {job['name'][0]}." in result["msg"]
    assert sorted(pool.taints()) == [[], [NO_SCHEDULE]]
    assert [each["metadata"]["uid"] for each in cluster.pods("db")] == [before["metadata"]["uid"]]

    succeeded(pool.task(state="absent", **job))
    assert (pool.taints(), pool.has_markers()) == ([[], []], False)


def test_a_pod_that_arrives_after_the_plan_is_not_removed(cluster, pool):
    def arrive():
        cluster.create(pod("late", nodeName="infra-1"))

    assert "it would remove" in pool.task(taints=[NO_EXECUTE], meanwhile=arrive)["msg"]
    assert (pool.taints(), pool.nodes_of("late")) == ([[NO_SCHEDULE]] * 2, {"infra-1"})

    result = succeeded(pool.task(taints=[NO_EXECUTE], evict=True, skip_refused=True))
    assert "drain_unmanaged" in str(result["warnings"])
    assert (pool.taints(), pool.nodes_of("late")) == ([[NO_SCHEDULE], [NO_EXECUTE]], {"infra-1"})


def test_the_next_node_waits_for_the_replacements_of_evicted_pods(cluster, busy_pool):
    old = {each["metadata"]["uid"] for each in cluster.pods("shop")}
    cluster.never_ready(lambda pod: "shop" in pod["metadata"]["name"] and pod["metadata"]["uid"] not in old)
    result = busy_pool.task(evict=True, keep_daemon_sets=False, wait_timeout=2)
    assert f"Deployment {cluster.namespace}/shop" in result["msg"]
    assert "were not replaced by ready ones" in result["msg"]
    assert statuses(result)["infra-2 (clearing)"] == "skipped"


def test_other_writers_taints_are_kept_and_a_lost_answer_is_looked_up(cluster, pool, front, no_pauses):
    theirs = {"key": "theirs", "value": "x", "effect": "NoExecute", "timeAdded": "2026-03-01T09:30:00Z"}

    def meanwhile():
        cluster.patch("Node", "infra-1", {"spec": {"taints": [theirs]}})

    hit = front.at_write("infra-2", 1, lost)
    assert updated(succeeded(pool.task(host=front.host, meanwhile=meanwhile))) == POOL
    assert hit
    assert pool.taints() == [["theirs=x:NoExecute", NO_SCHEDULE], [NO_SCHEDULE]]
    succeeded(pool.task(state="absent"))
    assert cluster.get("Node", "infra-1")["spec"]["taints"] == [theirs]


def test_a_webhook_that_denies_the_taint_refuses_the_plan(cluster, pool, front):
    front.when(lambda request: request.method == "PATCH", answering(400, "admission webhook denied the request"))
    assert "The server rejects the change to Node infra-1" in pool.task(host=front.host)["msg"]
    assert not any(request.is_write for request in front.requests)


def test_a_selection_that_finds_nothing_is_an_error(pool):
    with pytest.raises(InplaceError, match=r"No node matches node_selectors: pool=infar\. Did you mean pool=infra"):
        pool.task(node_selectors=["pool=infar"])
    with pytest.raises(InplaceError, match="They are about labels"):
        pool.task(node_selectors=["node-7"])
    with pytest.raises(InplaceError, match=r"no Node infra1\. Did you mean infra-"):
        pool.task(node_selectors=None, name=["infra1"])


def test_a_misspelt_toleration_selects_no_tenant_and_so_taints_nothing(cluster, pool):
    cluster.create(deployment("ingress", 0, tolerations=[{"key": "ingress", "operator": "Exists"}]))
    misspelt = {"namespace": cluster.namespace, "with_tolerations": ["ingres"]}
    with pytest.raises(InplaceError, match=r"with_tolerations names: ingres\. Did you mean ingress\?"):
        pool.task(workloads=[misspelt])
    assert pool.taints() == [[], []]
    for reason_to_go_on in ({"skip_missing": True}, {"remove_tolerations": ["ingres"]}):
        preview = succeeded(pool.task(workloads=[misspelt | reason_to_go_on], check=True))
        assert "No selected workload has a toleration" in str(preview["warnings"])
    succeeded(pool.task(workloads=[misspelt | {"skip_missing": True}], evict=False))
    assert not succeeded(pool.task(workloads=[misspelt], evict=False))["changed"]
    with pytest.raises(InplaceError, match=r"names: spot\. If that is expected, set skip_missing: true"):
        pool.task(workloads=[misspelt | {"with_tolerations": ["spot"]}], evict=True)
