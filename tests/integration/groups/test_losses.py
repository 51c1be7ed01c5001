"""A group's update that costs a member its boot disk or another disk halts the task."""

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._gce.api.client import ComputeClient
from ansible_collections.inplace.infra.plugins.module_utils._gce.api.sign_in import GoogleSignIn
from ansible_collections.inplace.infra.plugins.module_utils._gce.api.vm import Vm
from ansible_collections.inplace.infra.plugins.module_utils._gce.groups.losses import MemberLoss, require_same_boot_disk

from tests.integration.groups.support import RESIZE, add_web, marked, restarted, update
from tests.sandbox.tasks import notes, statuses, succeeded

APPLY = "*.applyUpdatesToInstances"
HALTED = {"a": "failed", "b": "skipped"}


def members(result):
    return {name: status for name, status in statuses(result).items() if name != "web"}


@pytest.mark.parametrize("seen", [True, False], ids=["seen recreating", "only its boot disk tells"])
def test_a_member_that_is_recreated_under_its_own_id_halts_the_task(compute, seen):
    add_web(compute)
    before = compute.instance("a")["id"]
    compute.durations["member"] = 0.5 if seen else 0
    compute.after_write(lambda request: (compute.recreate("a"), seen or compute.settle()), APPLY)

    result = update(compute, max_failures=5, **RESIZE)

    compute.settle()
    assert "Its group has recreated it" in result["msg"]
    assert (members(result), compute.instance("a")["id"], marked(compute)) == (HALTED, before, [])
    assert "b" not in restarted(compute)


def test_a_member_that_is_recreated_while_it_becomes_ready_halts_the_task(compute):
    add_web(compute)

    def recreate_once_it_is_marked_again(request):
        compute.after_write(lambda request: (compute.settle(), compute.recreate("a")), "*.setMetadata")

    compute.after_write(recreate_once_it_is_marked_again, APPLY)
    result = update(compute, ready_delay=1, max_failures=5, **RESIZE)
    assert ("Its group has recreated it" in result["msg"], members(result)) == (True, HALTED)


def test_a_new_boot_disk_is_a_loss_even_if_the_last_reading_of_the_vm_shows_no_new_start(compute):
    add_web(compute)
    client = ComputeClient(GoogleSignIn("accesstoken", compute.endpoint, compute.project, compute.token))
    read_before_its_start = Vm(compute.instance("a"))
    require_same_boot_disk(client, read_before_its_start, read_before_its_start)
    compute.recreate("a")
    compute.settle()
    with pytest.raises(MemberLoss, match="Its group has recreated it"):
        require_same_boot_disk(client, read_before_its_start, read_before_its_start)


def test_an_account_that_may_not_read_disks_can_still_update(compute):
    add_web(compute)
    denied = compute.fail("disks.get", status=403, reason="forbidden", count=None)
    succeeded(update(compute, **RESIZE))
    assert denied.hits == 2


@pytest.mark.parametrize("change", [RESIZE, {"labels": {"env": "prod"}}], ids=["restart", "refresh"])
def test_a_member_with_a_disk_of_its_own_goes_first_and_alone_and_losing_it_halts(compute, change):
    add_web(compute, members="abcd")
    for name in "cd":
        compute.other.attach_disk(name, "etcd")
    assert "It goes first and alone" in notes(update(compute, check=True, **change), "c")
    compute.configure(updates_detach_disks=True)

    result = update(compute, max_unavailable="100%", max_failures=5, **change)

    assert members(result) == {"a": "skipped", "b": "skipped", "c": "failed", "d": "skipped"}
    assert "has detached c-etcd" in result["msg"]
    assert "--disk projects/shop/zones/us-central1-a/disks/c-etcd --device-name etcd" in result["msg"]


def test_a_disk_that_its_driver_detaches_meanwhile_is_no_loss(compute):
    add_web(compute)
    compute.other.attach_disk("a", "volume")
    compute.before_write(lambda request: compute.other.detach_disk("a", "volume"), APPLY)
    assert members(succeeded(update(compute, **RESIZE))) == {"a": "updated", "b": "updated"}
