"""gce_instance_group, when GCE or someone else gets in the way."""

import pytest

from tests.integration.groups.support import (
    RESIZE,
    add_web,
    identities,
    machines,
    marked,
    point,
    restarted,
    template_of,
    update,
)
from tests.sandbox.tasks import statuses, succeeded

OLD, NEW = ("RUNNING", "e2-medium"), ("RUNNING", "e2-standard-4")
APPLY = "*.applyUpdatesToInstances"


def test_a_member_that_fails_to_start_goes_back_with_its_group_and_the_run_halts(compute):
    add_web(compute, members="abc")
    compute.other.edit("b", labels={"owner": "me"})
    before = identities(compute)
    shortage = compute.stock_out("e2-standard-4", target="b")

    result = update(compute, max_failures=5, allow_dropping_keys=True, **RESIZE)

    assert statuses(result) == {"web": "rolled_back", "a": "updated", "b": "rolled_back", "c": "skipped"}
    assert "ZONE_RESOURCE_POOL_EXHAUSTED" in result["msg"]
    assert "Already on the new template: a." in result["msg"]
    assert (machines(compute), template_of(compute)) == ({"a": NEW, "b": OLD, "c": OLD}, "web-v1")
    assert compute.instance("b")["labels"] == {"env": "dev", "owner": "me"}
    assert {t["name"] for t in result["targets"] for change in t["changes"] if change["applied"]} == {"a"}
    assert (identities(compute), marked(compute)) == (before, [])

    shortage.remove()
    compute.clear_log()
    succeeded(update(compute, allow_dropping_keys=True, **RESIZE))
    assert (restarted(compute), len(compute.templates())) == (["b", "c"], 2)


def test_the_group_goes_back_though_someone_else_had_pointed_it(compute):
    add_web(compute)
    point(compute, compute.add_template("web-v2", "e2-standard-4", labels={"env": "dev"}))
    compute.stock_out("e2-standard-4")
    result = update(compute, allow_restart=True, max_unavailable=2)
    assert "the group is back on web-v1" in result["msg"]
    # The same task would now find nothing to do, or take back the members that had moved.
    assert "set-instance-template web --zone us-central1-a --project shop --template projects/" in result["msg"]
    assert "/instanceTemplates/web-v2" in result["msg"]
    assert (machines(compute), template_of(compute)) == ({"a": OLD, "b": OLD}, "web-v1")


def test_member_and_group_each_go_back_to_their_own_template(compute):
    add_web(compute, members="a")
    point(compute, compute.add_template("web-v2", labels={"env": "qa"}))
    compute.stock_out("e2-standard-4")
    assert statuses(update(compute, **RESIZE)) == {"web": "rolled_back", "a": "rolled_back"}
    assert (template_of(compute), compute.instance("a")["labels"]) == ("web-v2", {"env": "dev"})


def test_a_member_that_cannot_start_at_all_is_left_to_the_next_run(compute):
    add_web(compute)
    shortage = compute.stock_out("e2-*")
    result = update(compute, wait_timeout=1, **RESIZE)
    assert statuses(result) == {"web": "rolled_back", "a": "failed", "b": "skipped"}
    assert "the VM was TERMINATED as e2-medium, and the group on web-v1" in result["msg"]

    compute.clear_log()
    succeeded(update(compute, machine_type="n2-standard-2", allow_restart=True))
    assert set(machines(compute).values()) == {("RUNNING", "n2-standard-2")}
    assert [(event.name, event.status) for event in compute.power_log][:2] == [("a", "STAGING"), ("a", "RUNNING")]
    assert shortage.hits


def test_a_member_that_leaves_during_its_update_does_not_take_the_group_back(compute):
    add_web(compute)
    point(compute, compute.add_template("web-v2", labels={"env": "prod"}))
    link = compute.instance("a")["selfLink"]

    def abandon_at_the_next_look(request):
        compute.before_request(lambda request: compute._world.members.pop(link), "*.listManagedInstances")

    compute.after_write(abandon_at_the_next_look, APPLY)
    result = update(compute, concurrency=1, max_failures=1)
    assert (statuses(result), template_of(compute)) == ({"a": "failed", "b": "updated"}, "web-v2")
    assert "It has left its group" in result["msg"]


def test_a_stranded_member_is_not_put_back_on_a_template_that_would_replace_it(compute):
    add_web(compute)
    point(compute, compute.add_template("web-v2", labels={"env": "dev"}, canIpForward=True))
    body = {"instances": [compute.instance("a")["selfLink"]]}
    compute.other.call("instanceGroupManagers.applyUpdatesToInstances", "web", body)
    compute.settle()
    compute.stock_out(target="a")
    compute.other.call("instanceGroupManagers.applyUpdatesToInstances", "web", body | {"minimalAction": "RESTART"})
    compute.settle()
    result = update(compute, skip_refused=True, wait_timeout=1)
    assert (statuses(result), template_of(compute)) == ({"a": "failed", "b": "skipped"}, "web-v2")


def test_after_any_failure_the_group_keeps_its_new_template_only_if_a_member_has_moved(compute):
    add_web(compute)
    compute.fail("*.setMetadata", target="b", status=403, reason="forbidden")
    assert statuses(update(compute, **RESIZE)) == {"web": "updated", "a": "updated", "b": "failed"}
    reached = template_of(compute)

    compute.fail("*.setMetadata", target="a", status=403, reason="forbidden")
    result = update(compute, machine_type="e2-small", allow_restart=True)
    assert (statuses(result), template_of(compute)) == ({"web": "rolled_back", "a": "failed", "b": "skipped"}, reached)


@pytest.mark.parametrize("method", ["*.insert", "*.patch", "*.setMetadata", APPLY])
@pytest.mark.parametrize("fault", ["denied", "failed", "ignored"])
def test_a_failure_at_any_write_restarts_nothing(compute, method, fault):
    add_web(compute)
    if fault == "denied":
        compute.fail(method, status=403, reason="forbidden")
    else:
        (compute.fail_operation if fault == "failed" else compute.ignore)(method)
    assert update(compute, wait_timeout=1, **RESIZE)["failed"]
    assert (machines(compute), restarted(compute), marked(compute)) == ({"a": OLD, "b": OLD}, [], [])
    assert template_of(compute) == "web-v1"


@pytest.mark.parametrize("method", ["*.insert", "*.patch", "*.setMetadata", APPLY])
@pytest.mark.parametrize("fault", ["drop", "garble"])
def test_a_lost_or_garbled_answer_does_not_restart_twice(compute, method, fault):
    add_web(compute, members="a")
    injected = getattr(compute, fault)(method, applied=True)
    succeeded(update(compute, **RESIZE))
    assert (machines(compute), restarted(compute), marked(compute), injected.hits) == ({"a": NEW}, ["a"], [], 1)


def updates_sent(compute):
    return sum(request.method.endswith(".applyUpdatesToInstances") for request in compute.writes)


def resize(compute):
    return RESIZE


def boot_script(compute):
    return {"metadata": {"startup-script": "echo new"}}


def boot_script_for_all_instances(compute):
    """The member keeps its template, so once its restart is over only the VM shows that there was one."""
    config = {"allInstancesConfig": {"properties": boot_script(compute)}}
    compute.other.call("instanceGroupManagers.patch", "web", config)
    return {}


# The restart is over at once, or lasts longer than the task watches for it, or has yet to be stored by the group.
@pytest.mark.parametrize("slow", [{"default": 0}, {"stop": 6}, {"applyUpdatesToInstances": 1}], ids=str)
@pytest.mark.parametrize("task", [resize, boot_script, boot_script_for_all_instances])
def test_an_update_whose_answer_is_lost_is_not_sent_again(compute, task, slow):
    add_web(compute, members="a")
    options = {"allow_restart": True, "allow_boot_script_change": True} | task(compute)
    compute.durations |= slow
    compute.drop(APPLY, applied=True)
    succeeded(update(compute, **options))
    assert (updates_sent(compute), restarted(compute), marked(compute)) == (1, ["a"], [])


def test_an_update_that_never_arrived_is_sent_again(compute):
    add_web(compute, members="a")
    lost = compute.drop(APPLY)
    succeeded(update(compute, **RESIZE))
    assert (machines(compute), restarted(compute), lost.hits) == ({"a": NEW}, ["a"], 1)


def test_a_rollback_whose_answer_is_lost_is_not_sent_again(compute):
    add_web(compute, members="a")
    compute.stock_out("e2-standard-4")
    lost = compute.drop(APPLY, applied=True, nth=2)
    assert statuses(update(compute, **RESIZE)) == {"web": "rolled_back", "a": "rolled_back"}
    assert (machines(compute), updates_sent(compute), lost.hits) == ({"a": OLD}, 2, 1)


def test_a_member_is_not_called_untouched_if_a_read_is_refused_after_a_lost_answer(compute):
    add_web(compute, members="a")
    compute.drop(APPLY, applied=True)
    compute.before_write(lambda request: compute.fail("*.listManagedInstances", status=403, reason="forbidden"), APPLY)
    assert statuses(update(compute, **RESIZE)) == {"web": "rolled_back", "a": "rolled_back"}
    assert (machines(compute), template_of(compute), marked(compute)) == ({"a": OLD}, "web-v1", [])


@pytest.mark.parametrize(
    "patch",
    [
        {"instanceTemplate": "projects/shop/global/instanceTemplates/theirs"},
        {"allInstancesConfig": {"properties": {"labels": {"theirs": "yes"}}}},
    ],
)
def test_what_someone_else_makes_pending_is_not_applied(compute, patch):
    add_web(compute)
    compute.add_template("theirs", labels={"theirs": "yes"})
    compute.after_write(
        lambda request: compute.other.call("instanceGroupManagers.patch", "web", patch), "*.setMetadata"
    )
    assert "Someone has changed the template" in update(compute, **RESIZE)["msg"]
    assert (restarted(compute), marked(compute), compute.instance("a")["labels"]) == ([], [], {"env": "dev"})


def test_a_policy_that_turns_proactive_just_before_the_patch_starts_no_rollout(compute):
    add_web(compute)
    before, policy = identities(compute), {"updatePolicy": {"type": "PROACTIVE"}}
    compute.before_write(lambda request: compute.other.call("instanceGroupManagers.patch", "web", policy), "*.patch")
    assert statuses(update(compute, **RESIZE)) == {"web": "failed", "a": "skipped", "b": "skipped"}
    assert (template_of(compute), identities(compute)) == ("web-v1", before)


def test_a_key_that_is_set_after_the_plan_is_not_dropped(compute):
    add_web(compute, members="a")
    result = update(compute, meanwhile=lambda: compute.other.edit("a", labels={"late": "x"}), tags=["x"])
    assert "Someone has changed labels.late" in result["msg"]
    assert compute.instance("a")["labels"]["late"] == "x"


def test_an_update_under_way_is_waited_for(compute):
    add_web(compute)
    point(compute, compute.add_template("web-v2", "e2-standard-4", labels={"env": "dev"}))
    compute.durations["member"] = 0.5
    body = {"instances": [compute.instance("a")["selfLink"]]}
    compute.other.call("instanceGroupManagers.applyUpdatesToInstances", "web", body)
    assert statuses(update(compute, allow_restart=True)) == {"a": "unchanged", "b": "updated"}
    assert [event.name for event in compute.power_log] == ["a"] * 4 + ["b"] * 4


def test_the_marker_is_not_renewed_while_the_group_is_at_work(compute, monkeypatch):
    monkeypatch.setenv("INPLACE_LEASE_SECONDS", "0.06")
    add_web(compute, members="a")
    compute.durations.update(member=0.2, stop=0.2, start=0.2)
    succeeded(update(compute, ready_delay=1, **RESIZE))
    sent = next(write.time for write in compute.writes if write.method.endswith("applyUpdatesToInstances"))
    later = [write.time for write in compute.writes if write.time > sent]
    assert len(later) > 2
    assert min(later) > compute.power_log[-1].time
    assert marked(compute) == []


def test_a_member_that_its_group_is_still_busy_with_is_refused_and_holds_its_place_in_the_window(compute):
    add_web(compute)
    compute.stock_out(target="a")
    compute.other.stop("a")  # The group recreates it, and cannot start it.
    compute.settle()
    assert "still RECREATING it" in update(compute, check=True, **RESIZE)["msg"]
    assert "No room in the window" in update(compute, skip_refused=True, wait_timeout=1, **RESIZE)["msg"]
    assert "b" not in restarted(compute)


def test_a_member_that_starts_too_slowly_is_put_back(compute):
    add_web(compute, members="a")
    compute.durations["start"] = 5
    compute.before_write(lambda request: compute.durations.update(start=0), APPLY, nth=2)
    result = update(compute, wait_timeout=2, **RESIZE)
    assert "The group is still RESTARTING it" in result["msg"]
    assert (statuses(result)["a"], machines(compute)) == ("rolled_back", {"a": OLD})
