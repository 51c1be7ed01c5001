"""What every playbook leaves behind: reports, the record that undo reads, and the verdict of a drift check."""

import json

import pytest

from tests.sandbox.cluster import deployment

UPDATE, UNDO = "inplace.infra.update_machines", "inplace.infra.undo"


@pytest.fixture
def files(tmp_path):
    return [tmp_path / "new folder" / f"run.{suffix}" for suffix in ("html", "md", "csv", "json")]


def reporting(files):
    return {"inplace_report": [str(path) for path in files]}


def test_a_refused_preview_shows_and_reports_what_the_others_would_get_and_no_secret(play, compute, files):
    compute.add_instance("web")
    compute.add_instance("db", machine_type="e2-small")
    secret = [{"key": "token", "value": "hunter2"}]
    change = {"machines": "web,db", "machine_type": "e2-medium", "labels": "env=prod", "secret_metadata": secret}

    run = play(UPDATE, env=compute.env(read_only=True), extra_vars=change | reporting(files), check=True)

    assert (run.rc, run.stats) == (2, {})
    assert "Skipped:\nweb\n  + labels.env: prod  [live]\n" in run.output
    for text in (path.read_text() for path in files):
        assert ("web" in text, "allow_restart" in text, "hunter2" in text) == (True, True, False)


def test_bad_input_is_reported_and_a_bad_path_stops_the_run(play, compute, files, tmp_path):
    compute.add_instance("web")
    run = play("inplace.infra.update_tolerations", extra_vars={"workloads": "web"} | reporting(files))
    assert all(
        "Give at least one of tolerations" in text for text in (run.output, *(path.read_text() for path in files))
    )

    play("inplace.infra.update_inventory_machines", extra_vars=reporting(files))
    assert all("No host matches" in path.read_text() for path in files)

    for path, cause in ((tmp_path / "run.pdf", "must end in"), (files[0] / "run.md", "cannot be written")):
        run = play(UPDATE, env=compute.env(), extra_vars={"machines": "web", "labels": "a=b"} | reporting([path]))
        assert (cause in run.output, compute.requests) == (True, [])


def test_a_drift_check_fails_only_on_drift_and_still_publishes(play, compute, files):
    compute.add_instance("web", labels={"env": "prod"})
    check = {"machine_filter": "name eq .*", "labels": "env=prod", "inplace_fail_on_change": "true"} | reporting(files)
    play(UPDATE, env=compute.env(read_only=True), extra_vars=check, check=True).succeeded()

    compute.add_instance("stray")
    run = play(UPDATE, env=compute.env(read_only=True), extra_vars=check, check=True)

    assert (run.rc, run.stats["inplace_changed"]) == (2, True)
    assert "1 target not as asked, and inplace_fail_on_change is set: stray." in run.result["msg"]
    assert "stray" in files[0].read_text()
    assert sorted(files[0].parent.iterdir()) == sorted(files)


def test_the_record_of_a_failed_run_is_undone_and_is_not_overwritten(play, compute, tmp_path):
    record = tmp_path / "run.json"
    for name, zone in (("web-1", "us-central1-a"), ("web-2", "us-central1-b")):
        compute.add_instance(name, zone=zone)
    compute.stock_out("e2-small", zone="us-central1-b")
    change = {"machines": "web-1,web-2", "machine_type": "e2-small", "allow_restart": True} | reporting([record])
    assert play(UPDATE, env=compute.env(), extra_vars=change).rc == 2
    written = record.read_text()

    assert "undo_only is blank" in play(UNDO, extra_vars=f"undo_record={record} undo_only=").output
    undo = {"undo_record": str(record), "allow_restart": True} | reporting([record])
    run = play(UNDO, env=compute.env(), extra_vars=undo).succeeded()

    assert "web-1\n  ~ machine_type: e2-small -> e2-medium  [restart]" in run.output
    assert json.loads(record.read_text())["playbook"] == "undo"
    assert [path.read_text() for path in tmp_path.glob("run.*.json")] == [written]


def test_the_undo_of_a_repeated_run_names_the_record_of_the_first(play, compute, tmp_path):
    compute.add_instance("web-1")
    change = {"machines": "web-1", "labels": "env=prod"} | reporting([tmp_path / "run.json"])
    for _ in range(2):
        play(UPDATE, env=compute.env(), extra_vars=change).succeeded()
    [first] = tmp_path.glob("run.*.json")
    run = play(UNDO, env=compute.env(), extra_vars={"undo_record": str(tmp_path / "run.json")}).succeeded()
    assert f"Earlier runs are kept beside it, as {first.name}." in " ".join(run.output.split())


def test_tolerations_are_undone_and_a_newer_one_stays(play, cluster, tmp_path):
    def keys():
        return [each["key"] for each in cluster.get("Deployment", "web")["spec"]["template"]["spec"]["tolerations"]]

    cluster.add_node("a")
    cluster.create(deployment("web"))
    cluster.wait_ready("web", 1)
    record = tmp_path / "run.json"
    change = {"workload_namespace": cluster.namespace, "workloads": "web"}
    for more in ({"tolerations": "ours:NoSchedule"} | reporting([record]), {"tolerations": "newer:NoSchedule"}):
        play("inplace.infra.update_tolerations", env=cluster.env("admin"), extra_vars=change | more).succeeded()

    undo = {"undo_record": str(record), "max_parallel": 1, "allow_downtime": False}
    refused = play(UNDO, env=cluster.env("admin"), extra_vars=undo | {"workloads": "other"})
    assert "does not take workloads. The record gives the targets" in refused.result["msg"]

    run = play(UNDO, env=cluster.env("admin"), extra_vars=undo).succeeded()

    assert (keys(), run.stats["inplace_summary"]["updated"]) == (["newer"], 1)


def test_a_task_of_ones_own_shows_the_diff_line_by_line_in_awx(play, compute):
    compute.add_instance("web")
    task = {"inplace.infra.gce_machine": {"name": "web", "labels": {"env": "prod"}}, "diff": True}
    run = play([task, task | {"vars": {"awx_job_id": 1}}], env=compute.env(), check=True)
    assert [part.count("+ labels.env: prod") for part in run.output.split("TASK [")[-2:]] == [1, 2]


def test_a_task_of_ones_own_shows_the_diff_of_a_refusal_only_under_diff(play, compute):
    compute.add_instance("web")
    task = {"inplace.infra.gce_machine": {"name": "web", "machine_type": "e2-small"}, "ignore_errors": True}
    tasks = [task, task | {"diff": True}, task | {"diff": True, "no_log": True}]
    run = play(tasks, env=compute.env(), check=True)
    assert run.output.count("Refused:\nweb\n  ~ machine_type: e2-medium -> e2-small  [restart]\n") == 1
