"""all_workloads, with_tolerations, exclude and skip_missing. No pod runs here, except where a run is killed."""

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError

from tests.integration.tolerations.support import A, B, C, assert_settled, has_key, keys, running, tolerations
from tests.integration.tolerations.test_kills import cut_off
from tests.sandbox.cluster import cron_job, daemon_set, deployment
from tests.sandbox.tasks import statuses, succeeded

RENAME = {"with_tolerations": "a", "remove_tolerations": "a", "tolerations": [C]}


def test_every_daemon_set_comes_to_tolerate_a_taint(cluster, task):
    cluster.create_namespace("second")
    for name, namespace in (("logs", None), ("logs", "second"), ("gpu", None), ("gpu", "second")):
        cluster.create(daemon_set(name, namespace=namespace))
    cluster.create(daemon_set("cni", tolerations=[{"operator": "Exists"}]))
    everywhere = {
        "all_namespaces": True,
        "kind": "ds",
        "all_workloads": True,
        "exclude": ["gpu", "second/logs", "gpus"],
    }
    result = succeeded(task(**everywhere, state="tolerated", tolerations=[C]))
    assert statuses(result) == {"cni": "unchanged", "logs": "updated"}
    assert tolerations(cluster, "logs", "DaemonSet", "second") == []
    (warning,) = result["warnings"]
    assert warning.startswith("exclude names gpus, which is not among the selected workloads. Did you mean gpu")
    described = task.info(**everywhere)
    assert ([each["name"] for each in described["workloads"]], described["warnings"]) == (["cni", "logs"], [warning])


def test_a_key_is_renamed_wherever_it_is_and_a_second_run_finds_nothing(cluster, task):
    for manifest in (
        deployment("web", 0, tolerations=[A, B]),
        deployment("other", 0),
        cron_job("job", tolerations=[A]),
    ):
        cluster.create(manifest)
    everywhere = {"all_namespaces": True, "kind": ["deploy", "ds", "sts", "cj", "ro"]}
    assert [each["name"] for each in task.info(**everywhere, with_tolerations="b")["workloads"]] == ["web"]
    assert statuses(task(**everywhere, **RENAME)) == {"web": "updated", "job": "updated"}
    assert (keys(cluster, "web"), keys(cluster, "other"), keys(cluster, "job", "CronJob")) == ("bc", "", "c")
    again = succeeded(task(**everywhere, **RENAME))
    assert (again["changed"], again["targets"]) == (False, [])
    assert again["warnings"] == ["No selected workload has a toleration that with_tolerations names: a."]


def test_a_rename_that_was_killed_is_found_again_though_the_old_key_is_gone(cluster, task, front, via_front):
    running(cluster, deployment("web", tolerations=[A]))
    cluster.never_ready(has_key("c"))
    cut_off(front, "web", 1)
    task(**RENAME, **via_front)
    front.rules.clear()
    assert keys(cluster, "web") == "c"
    cluster.release()
    result = succeeded(task(**RENAME, **via_front))
    assert_settled(cluster, "web", "Deployment", "c")
    succeeded(task(workloads=result["undo"], **via_front))
    assert_settled(cluster, "web", "Deployment", "a")


def test_what_is_missing_fails_the_task_unless_it_may_be_skipped(cluster, task):
    cluster.create(deployment("web", 0))
    entries = [{"name": ["web", "gone"]}, {"label_selectors": "app=none"}, {"kind": "ds", "all_workloads": True}]
    for entry in entries:
        with pytest.raises(InplaceError, match="or set skip_missing: true"):
            task(workloads=[entry], tolerations=[C])
    result = succeeded(task(workloads=entries, tolerations=[C], skip_missing=True))
    assert (statuses(result), len(result["warnings"])) == ({"web": "updated"}, 3)
    assert [each["name"] for each in task.info(name=["web", "gone"], skip_missing=True)["workloads"]] == ["web"]
