"""Selecting many VMs, and rolling a change over them."""

import re
import socket
import threading
import time

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError

from tests.integration.serving.support import most_down_at_once
from tests.sandbox.gce_tasks import apply, describe, machine_type, methods, preview
from tests.sandbox.tasks import statuses

RESIZE = {"filter": "labels.tier = web", "machine_type": "e2-small", "allow_restart": True}
ZONES = ("us-central1-a", "us-central1-b", "us-central1-f")


def web_tier(compute, size):
    for number in range(size):
        compute.add_instance(f"web-{number}", zone=ZONES[number % len(ZONES)], labels={"tier": "web"})
    return [f"web-{number}" for number in range(size)]


def test_every_page_of_every_zone_is_selected(compute):
    names = web_tier(compute, 60)
    compute.add_instance("db")
    compute.configure(page_size=7)
    for selection in ({"filter": "labels.tier = web"}, {"machines": names}, {"machines": [*names[:30], *names[:30]]}):
        expected = set(selection.get("machines", names))
        assert sorted(statuses(preview(compute, **selection))) == sorted(expected)
    assert len(preview(compute, filter="labels.tier = web", zone=ZONES[1])["targets"]) == 20


def test_a_filter_that_matches_nothing_warns(compute):
    result = apply(compute, filter='labels.tier = "a&zone=b"', labels={"a": "1"})
    assert (result["changed"], result.get("failed")) == (False, None)
    assert "No VM in shop matches" in result["warnings"][0]
    assert compute.requests[0].query["filter"] == 'labels.tier = "a&zone=b"'


def test_a_missing_or_ambiguous_name_stops_everything_unless_skipped(compute):
    for name, zone in (("ok", ZONES[0]), ("twin", ZONES[0]), ("twin", ZONES[1])):
        compute.add_instance(name, zone=zone)
    task = {"machines": ["ok", "twin", "gone"], "labels": {"a": "1"}}

    result = apply(compute, **task)
    assert statuses(result) == {"ok": "skipped", "twin": "refused", "gone": "refused"}
    assert "each of us-central1-a and us-central1-b. Give its zone" in result["msg"]
    assert compute.writes == []

    result = apply(compute, skip_refused=True, **task)
    assert (statuses(result), result.get("failed")) == ({"ok": "updated", "twin": "skipped", "gone": "skipped"}, None)
    assert len(result["warnings"]) == 2


def test_a_vm_that_is_named_already_is_not_suggested_for_a_misspelt_one(compute):
    compute.add_instance("web-1")
    message = preview(compute, machines=["web-1", "web2"], labels={"env": "prod"})["msg"]
    assert "web2 refused: There is no such VM in the project shop. Check the name and the place." in message


@pytest.mark.parametrize("where", [{}, {"zone": ZONES[0]}], ids=["in any zone", "in one zone"])
def test_a_misspelt_name_gets_a_suggestion_if_the_account_may_list(compute, where):
    compute.add_instance("web-1", ZONES[0])
    task = {"machines": ["wbe-1"], "labels": {"env": "prod"}} | where
    assert "Did you mean web-1?" in preview(compute, **task)["msg"]
    if where:
        compute.fail("instances.list", status=403, reason="forbidden", count=None)
        assert "Check the name and the place." in preview(compute, **task)["msg"]


def test_a_zone_that_does_not_answer_is_never_skipped(compute):
    names = web_tier(compute, 3)
    compute.unreachable(ZONES[1])
    for selection in ({"filter": "labels.tier = web"}, {"machines": names[:1]}):
        result = apply(compute, skip_refused=True, labels={"a": "1"}, **selection)
        assert statuses(result)[ZONES[1]] == "refused"
    assert compute.writes == []
    assert apply(compute, machines=names[:1], zone=ZONES[0], labels={"a": "1"})["summary"]["updated"] == 1


def test_a_machine_overrides_the_shared_properties(compute):
    compute.add_instance("plain", labels={"old": "1"})
    compute.add_instance("own", project="lab", labels={"old": "1", "keep": "1"})
    own = {"name": "own", "project": "lab", "allow_restart": "yes", "machine_type": "e2-small"}
    own |= {"labels": {"env": "test", "keep": None, "old": "2"}, "remove_labels": ["team"]}

    shared = {"labels": {"env": "prod", "team": "a", "keep": "2", "all": "1"}, "remove_labels": ["old"]}
    assert apply(compute, machines=["plain", own], **shared)["summary"]["updated"] == 2

    assert compute.instance("plain")["labels"] == shared["labels"]
    assert compute.instance("own")["labels"] == {"env": "test", "keep": "1", "old": "2", "all": "1"}
    assert (machine_type(compute, "plain"), machine_type(compute, "own")) == ("e2-medium", "e2-small")


def test_a_snapshot_is_no_change_at_once_and_restores_later(compute):
    compute.add_instance("vm", labels={"a": "1"}, tags=["t"], metadata={"m": "1", "startup-script": "s3cret"})
    compute.add_instance("odd", machine_type="n2-standard-2", local_ssds=1, data_disks=[{"device_name": "data"}])
    machines = describe(compute, filter="name eq .*")["machines"]
    assert "s3cret" not in str(machines)
    assert not apply(compute, machines=machines)["changed"]

    later = {"labels": {"b": "2"}, "tags": ["u"], "metadata": {"m": "2"}, "description": "x", "boot_disk_size_gb": 99}
    apply(compute, machine_type="e2-small", allow_restart=True, **later)
    assert statuses(apply(compute, machines=machines, allow_restart=True)) == {"odd": "unchanged", "vm": "updated"}
    assert describe(compute, filter="name eq .*")["machines"] == machines
    assert compute.metadata("vm")["startup-script"] == "s3cret"


def test_the_window_slides_past_a_slow_vm_and_is_never_exceeded(compute):
    names = web_tier(compute, 8)
    others_done, overtaken = threading.Event(), []
    compute.before_write(lambda request: overtaken.append(others_done.wait(60)), "instances.start", names[0])
    compute.after_write(lambda request: others_done.set(), "instances.start", "web-[1-7]", nth=7)
    compute.durations["stop"] = 0.2

    result = apply(compute, max_unavailable="39%", **RESIZE)

    assert result["summary"]["updated"] == 8
    assert most_down_at_once(compute) == 3
    assert overtaken == [True]
    assert "8 VMs restart with nothing to say when each is ready" in result["warnings"][0]
    assert result["diff"]["prepared"].count("machine_type") == 1


def test_live_changes_run_side_by_side(compute):
    web_tier(compute, 6)
    together = threading.Barrier(6, timeout=60)
    compute.before_write(lambda request: together.wait(), count=None)
    assert apply(compute, filter="labels.tier = web", tags=["a"])["summary"]["updated"] == 6


def test_past_max_failures_the_rest_are_skipped(compute):
    names = web_tier(compute, 5)
    compute.stock_out("e2-small", target="web-[02]")
    result = apply(compute, machines=names, machine_type="e2-small", allow_restart=True, max_failures=1)
    assert list(statuses(result).values()) == ["rolled_back", "updated", "rolled_back", "skipped", "skipped"]
    assert methods(compute, "web-3") == []


def test_a_vm_that_was_left_down_keeps_its_place_in_the_window(compute):
    names = web_tier(compute, 3)
    compute.stock_out(target="web-0")
    result = apply(compute, machines=names, machine_type="e2-small", allow_restart=True, max_failures=9)
    assert list(statuses(result).values()) == ["failed", "skipped", "skipped"]
    assert "No room in the window" in result["targets"][1]["reason"]
    assert (most_down_at_once(compute), methods(compute, "web-1"), methods(compute, "web-2")) == (1, [], [])


def test_the_next_vm_waits_for_the_port_and_then_the_delay(compute):
    for name in ("a", "b"):
        compute.add_instance(name, internal_ip="127.0.0.1" if name == "a" else "127.0.0.2")
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        port = first.getsockname()[1]
        second.bind(("127.0.0.2", port))
        opened = []
        boot = threading.Timer(1, lambda: (opened.append(time.monotonic()), first.listen()))
        compute.after_write(lambda request: boot.start(), "instances.start", "a")
        stopped = []
        compute.before_write(lambda request: stopped.append(time.monotonic()), "instances.stop", "b")

        task = {"machines": ["a", "b"], "machine_type": "e2-small", "allow_restart": True}
        result = apply(compute, ready_port=port, ready_delay=1, wait_timeout=4, **task)

    assert stopped[0] >= opened[0] + 1
    assert statuses(result) == {"a": "updated", "b": "failed"}
    [warning] = result["warnings"]  # Neither answered beforehand.
    assert "out of service already: a (127.0.0.1" in warning
    assert f"127.0.0.2:{port} did not answer" in result["msg"]


def test_the_plan_id_follows_the_targets_the_changes_and_the_harm(compute):
    web_tier(compute, 2)
    compute.add_instance("vm", metadata={"startup-script": "a"})
    plan_id = preview(compute, **RESIZE)["plan_id"]

    compute.other.edit("web-0", labels={"unnamed": "1"})
    assert (
        preview(compute, machines=["web-1", "web-0"], machine_type="e2-small", allow_restart=True)["plan_id"] == plan_id
    )
    for other in ({"max_unavailable": 2}, {"local_ssd": "discard"}, {"machine_type": "e2-micro"}):
        assert preview(compute, **RESIZE | other)["plan_id"] != plan_id
    assert len({preview(compute, metadata={"startup-script": text})["plan_id"] for text in "bc"}) == 2

    compute.other.delete("web-0")
    compute.add_instance("web-0", labels={"tier": "web"})
    assert "Preview again" in apply(compute, expect_plan=plan_id, **RESIZE)["msg"]
    assert compute.writes == []
    assert not apply(compute, expect_plan=plan_id, machine_type="e2-medium").get("failed")


def test_the_preview_of_a_resize_costs_requests_by_page_not_by_vm(compute):
    for number in range(2000):
        compute.add_instance(f"web-{number}", zone=ZONES[number % 3], labels={"tier": "web"}, external_ip="ephemeral")
    result = preview(compute, **RESIZE | {"machine_type": "n2-standard-2"})
    assert result["summary"]["planned"] == 2000
    assert len(compute.requests) <= 20
    diff = result["diff"]["prepared"]
    assert diff.count("machine_type") == 1
    assert {target["name"] for target in result["targets"]} == set(re.findall(r"web-\d+", diff))


@pytest.mark.parametrize(
    ("typed", "names"),
    [("name ~ ^vm", ["vm-1"]), ("name ~ 'vm-1$'", ["old-vm-1", "vm-1"]), ("name !~ db|old", ["vm-1"])],
)
def test_a_filter_in_the_dialect_of_gcloud_gets_the_form_that_works(compute, typed, names):
    for name in ("vm-1", "old-vm-1", "db"):
        compute.add_instance(name)
    with pytest.raises(InplaceError, match="not gcloud's") as raised:
        preview(compute, filter=typed)
    assert sorted(statuses(preview(compute, filter=str(raised.value).partition("Write: ")[2]))) == names


def test_a_vm_that_is_already_correct_may_join_the_filter_between_preview_and_run(compute):
    for index in range(9):
        compute.add_instance(f"vm-{index}")
    task = {"filter": "name eq vm-.*", "labels": {"a": "1"}, "max_unavailable": "20%"}
    plan_id = preview(compute, **task)["plan_id"]
    compute.add_instance("vm-9", labels={"a": "1"})
    assert apply(compute, expect_plan=plan_id, **task)["summary"]["updated"] == 9


def test_concurrency_has_a_limit(compute):
    with pytest.raises(InplaceError, match="concurrency must be at most 1000, not 100000"):
        apply(compute, labels={"a": "1"}, concurrency=100_000)
    assert compute.requests == []
