"""The user's own tasks around each restart, in the role gce_update."""

import json
import sys
import threading

import pytest

from tests.integration.gce.test_role import recap
from tests.integration.serving.support import add_vms, most_down_at_once, stops
from tests.sandbox.gce_tasks import machine_type

PLAYBOOK = "inplace.infra.update_inventory_machines"


@pytest.fixture
def roll(play, compute, tmp_path):
    """Runs the playbook on these hosts. `roll.log()` is what the tasks and the stops did since it was last asked."""
    journal = tmp_path / "journal"
    journal.touch()
    compute.on_power(lambda vm: vm["status"] == "TERMINATED" and write(f"stop {vm['name']}"))

    def write(line):
        with journal.open("a") as file:
            file.write(f"{line}\n")

    for when, extra in (("before", ""), ("after", " {{ gce_update_target.status }}")):
        tasks = [
            {"name": "note", "raw": f"echo {when} {{{{ inventory_hostname }}}}{extra} >> {journal}"},
            {"name": f"the {when} check", "fail": {}, "when": f"fails | default('') == '{when}'"},
        ]
        (tmp_path / f"{when}.yml").write_text(json.dumps(tasks))

    class Roll:
        def start(self, hosts, check=False, **variables):
            shared = {
                "ansible_connection": "local",
                "ansible_python_interpreter": sys.executable,
                "gce_update_properties": {"machine_type": "e2-small"},
                "gce_update_allow_restart": True,
                "gce_update_before_restart": str(tmp_path / "before.yml"),
                "gce_update_after_restart": str(tmp_path / "after.yml"),
            }
            inventory = {"all": {"hosts": hosts, "vars": shared}}
            return play.start(PLAYBOOK, env=compute.env(), inventory=inventory, extra_vars=variables, check=check)

        def __call__(self, hosts, **options):
            with self.start(hosts, **options) as job:
                return job.wait()

        def log(self):
            lines = journal.read_text().splitlines()
            journal.write_text("")
            return lines

    return Roll()


def test_they_run_in_batches_for_the_hosts_that_restart_under_one_approval(roll, compute, tmp_path):
    pair = add_vms(compute, "a", "b", labels={"cluster": "db"})
    add_vms(compute, "c", "live", labels={"cluster": "c"})
    add_vms(compute, "done", machine_type="e2-small")
    hosts = {"a": {}, "b": {}, "c": {}, "done": {}, "live": {"gce_update_properties": {"tags": ["x"]}}}
    options = {"gce_update_max_unavailable": "40%", "gce_update_peer_label": "cluster"}
    preview = roll(hosts, check=True, **options).succeeded()
    assert "the role runs before.yml before and after.yml after the restart" in preview.output
    assert (roll.log(), compute.writes) == ([], [])
    compute.durations["start"] = 0.5

    record = tmp_path / "run.json"
    run = roll(
        hosts, **options, inplace_approval=preview.stats["inplace_approval"], inplace_report=str(record)
    ).succeeded()

    log = roll.log()
    assert [sorted(log[start : start + 2]) for start in (0, 2, 4)] == [
        ["before a", "before c"],
        ["stop a", "stop c"],
        ["after a updated", "after c updated"],
    ]
    assert log[6:] == ["before b", "stop b", "after b updated"]
    assert run.output.count("] b: updated") == 1  # Recording that its tasks are owed is no update.
    assert (most_down_at_once(compute, pair), most_down_at_once(compute, "ac")) == (1, 2)
    assert [compute.metadata(name) for name in hosts] == [{}] * 5
    result = json.loads(record.read_text())["result"]
    assert (result["summary"]["updated"], result["totals"]["restarts"], len(result["undo"])) == (4, 3, 4)
    assert (recap(run)["done"], run.output.count("Restarts: 3."), run.stats["inplace_remaining"]) == ((0, 0), 1, 0)


def test_a_failed_before_task_leaves_its_vm_untouched_and_all_that_began_get_their_after_tasks(roll, compute):
    add_vms(compute, "a", "b", "c", "d")
    compute.stock_out("e2-small", target="b")

    run = roll({"a": {"fails": "before"}, "b": {}, "c": {}, "d": {}}, gce_update_max_unavailable=3)

    assert sorted(line for line in roll.log() if "after" in line or line.endswith(" d")) == [
        "after a failed",
        "after b rolled_back",
        "after c updated",
    ]
    assert "a failed: Its before-restart tasks failed at 'the before check'. So the VM was not touched." in run.output
    assert ("a" in stops(compute), run.rc) == (False, 2)
    assert [compute.metadata(name) for name in "abcd"] == [{}] * 4
    assert run.by_host("Report each host's outcome")["d"]["reason"].startswith("Not begun after 2 failures")


def test_after_a_kill_or_a_failed_after_task_the_next_run_begins_with_the_after_tasks(roll, compute):
    add_vms(compute, "a", "b")
    is_down, is_killed = threading.Event(), threading.Event()
    compute.after_write(lambda request: (compute.settle(), is_down.set(), is_killed.wait(200)), "instances.stop")
    with roll.start({"a": {}, "b": {}}) as job:
        job.wait_until(is_down.is_set)
    is_killed.set()
    assert roll.log() == ["before a", "stop a"]

    assert roll({"a": {"fails": "after"}, "b": {}}).rc == 2
    assert (roll.log(), machine_type(compute, "a")) == (["after a updated"], "e2-small")

    run = roll({"a": {}, "b": {}}, max_targets=0).succeeded()
    assert (roll.log(), compute.metadata("a")) == (["after a unchanged"], {})
    assert (run.stats["inplace_summary"]["updated"], run.stats["inplace_remaining"]) == (1, 1)


def test_a_host_that_cannot_be_reached_is_not_restarted_and_halts_the_roll(roll, compute, tmp_path):
    add_vms(compute, "a", "b")
    (ssh := tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    unreachable = {"ansible_connection": "ssh", "ansible_ssh_executable": str(ssh)}
    run = roll({"a": unreachable, "b": {}})
    assert ("its before-restart tasks did not finish" in run.output.lower(), roll.log()) == (True, [])
    assert list(compute.metadata("a")) == ["inplace-infra-tasks"]


def test_a_missing_file_stops_everything_before_any_request(roll, compute):
    run = roll({"a": {}}, gce_update_after_restart="update.yml")
    assert ("gce_update_after_restart is update.yml, and there is no such file" in run.output, compute.requests) == (
        True,
        [],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [("- hosts: all\n  tasks: []\n", "must hold a list of tasks"), ("- name: a: b\n", "which cannot be read")],
)
def test_so_does_a_file_that_holds_no_tasks_in_a_preview_too(roll, compute, tmp_path, content, cause):
    (tmp_path / "after.yml").write_text(content)
    run = roll({"a": {}}, check=True)
    assert (cause in run.result["msg"], compute.requests) == (True, [])
