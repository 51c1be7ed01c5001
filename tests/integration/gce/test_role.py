"""The role gce_update, and the two playbooks for machines."""

import re
import sys

import pytest

from tests.sandbox.gce_tasks import machine_type, methods

PLAYBOOK = "inplace.infra.update_inventory_machines"


def inventory(compute, **shared):
    """Hosts as the gcp_compute plugin names and describes them. None has an address that SSH could reach."""
    places = {
        "one": ("web", "shop", "us-central1-a"),
        "two": ("web", "lab", "us-central1-b"),
        "three": ("db", "shop", "us-central1-a"),
    }
    hosts = {}
    for host, (name, project, zone) in places.items():
        compute.add_instance(name, project=project, zone=zone, labels={"env": "prod" if host == "one" else "dev"})
        hosts[host] = {"name": name, "project": project, "zone": zone, "labels": {"x": "y"}, "tags": {"items": []}}
    variables = {"ansible_become": True, "ansible_python_interpreter": "/nowhere", **shared}
    return {"all": {"hosts": hosts | {"localhost": {}}, "vars": variables}}


def recap(run):
    rows = re.findall(r"^(\w+) +: ok=\d+ +changed=(\d+) .* failed=(\d+)", run.output, re.MULTILINE)
    return {host: (int(changed), int(failed)) for host, changed, failed in rows}


def test_each_host_has_its_own_variables_and_its_own_outcome(play, compute):
    hosts = inventory(compute, gce_update_properties={"labels": {"env": "prod"}})
    hosts["all"]["hosts"]["three"] |= {
        "gce_update_properties": {"machine_type": "e2-small"},
        "gce_update_allow_restart": "true",
    }

    check = play(PLAYBOOK, env=compute.env(read_only=True), inventory=hosts, check=True).succeeded()
    assert "~ machine_type: e2-medium -> e2-small  [restart]" in check.output
    approval = {"inplace_plan_id": check.stats["inplace_plan_id"], "inplace_require_plan": True}
    real = play(PLAYBOOK, env=compute.env(), inventory=hosts, extra_vars=approval).succeeded()

    assert recap(check) == recap(real) == {"one": (0, 0), "two": (1, 0), "three": (1, 0)}
    assert (real.stats["inplace_changed"], real.stats["inplace_summary"]["updated"]) == (True, 2)
    assert compute.instance("web", project="lab")["labels"] == {"env": "prod"}
    assert (machine_type(compute, "db"), compute.instance("db")["labels"]) == ("e2-small", {"env": "dev"})


def test_the_consent_of_one_host_is_not_that_of_another(play, compute):
    hosts = inventory(compute, gce_update_properties={"machine_type": "e2-small"})
    hosts["all"]["hosts"]["one"]["gce_update_allow_restart"] = True
    hosts["all"]["hosts"]["two"]["gce_update_allow_restart"] = "false"
    run = play(PLAYBOOK, env=compute.env(), inventory=hosts, args=["--limit", "one,two"])
    targets = run.by_host("Report each host's outcome")
    assert {host: target["status"] for host, target in targets.items()} == {"one": "skipped", "two": "refused"}
    assert recap(run) == {"one": (0, 1), "two": (0, 1)}
    assert compute.writes == []


@pytest.mark.parametrize(("drain", "message"), [(True, "one value of gce_update_drain"), ("maybe", "true or false")])
def test_one_host_with_another_or_a_bad_setting_stops_them_all(play, compute, drain, message):
    hosts = inventory(compute, gce_update_properties={"tags": ["a"]})
    hosts["all"]["hosts"]["three"]["gce_update_drain"] = drain
    run = play(PLAYBOOK, env=compute.env(), inventory=hosts)
    assert message in run.output
    assert (run.rc != 0, compute.requests) == (True, [])


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("gce_update_expect_plan", "{{ nowhere }}", "gce_update_expect_plan refers to a variable that is not defined"),
        ("gce_update_properties", {"labels": {"a": "{{ nowhere }}"}}, "gce_update_properties refers to a variable"),
        ("gce_update_properties", ["a"], "For the host three: gce_update_properties"),
    ],
)
def test_the_role_checks_its_variables_without_a_task_for_each_host(play, compute, variable, value, message):
    hosts = inventory(compute, gce_update_properties={"tags": ["a"]})
    hosts["all"]["hosts"]["three"][variable] = value
    plays = [{"hosts": "one,three", "gather_facts": False, "roles": ["inplace.infra.gce_update"]}]
    run = play(plays, env=compute.env(), inventory=hosts)
    assert (message in run.output, "Validating arguments" in run.output) == (True, False)
    assert (run.rc != 0, compute.requests) == (True, [])


@pytest.mark.parametrize("way", ["vars", "beside", "import_role", "include_role"])
def test_a_variable_without_the_roles_name_is_warned_of_and_warnings_name_variables(play, compute, way):
    compute.add_instance("vm")
    given = {
        "gce_update_properties": {"machine_type": "{{ size }}"},
        "gce_update_allow_restart": True,
        "gce_update_peer_label": "cluster",
        "size": "e2-small",
        "before_restart": "fail_over.yml",
        "ready_port": 5432,
        "patroni_port": 8008,
    }
    role = "inplace.infra.gce_update"
    use = {
        "vars": {"roles": [{"role": role, "vars": given}]},
        "beside": {"roles": [{"role": role, **given}]},
    }.get(way, {"tasks": [{way: {"name": role}, "vars": given}]})
    book = [{"hosts": "all", "gather_facts": False, "vars": {"drain": "of another role"}, **use}]

    run = play(book, env=compute.env(), inventory={"all": {"hosts": {"vm": {}}}}, check=True).succeeded()

    said = " ".join(run.output.split())
    assert "before_restart. Did you mean gce_update_before_restart?" in said
    assert "does not take ready_port. Give gce_update_ready_port." in said
    assert said.count("so gce_update_peer_label does not guard it") == 1
    assert [name for name in (" peer_label", "patroni_port", " size", "drain") if name in said] == []


def test_no_approval_is_lost_on_the_role_in_silence(play, compute):
    compute.add_instance("vm")

    def said(extra_vars, **beside):
        role = {"role": "inplace.infra.gce_update", "gce_update_properties": {"tags": ["a"]}, **beside}
        book = [{"hosts": "all", "gather_facts": False, "roles": [role]}]
        run = play(book, env=compute.env(), inventory={"all": {"hosts": {"vm": {}}}}, extra_vars=extra_vars)
        return " ".join(run.output.split())

    refused = said({"gce_update_approval": "approval-1.x"}, approval="approval-1.x")
    for name in ("gce_update_approval", "approval"):
        assert f"does not read {name}. To be held to it, give it as gce_update_expect_plan." in refused
    assert compute.requests == []

    warned = said({"inplace_approval": "approval-1.x", "inplace_report": "run.json", "gce_update_expect_plan": ""})
    for warning in ("not read inplace_approval.", "not read inplace_report.", "gce_update_expect_plan is blank"):
        assert warned.count(warning) == 1
    assert compute.instance("vm")["tags"]["items"] == ["a"]

    passed_on = said({"inplace_approval": "approval-1.x"}, gce_update_expect_plan="{{ inplace_approval }}")
    assert ("does not read" in passed_on, "is blank" in passed_on) == (False, False)


def test_ansible_validates_the_variables_too_on_request(play, compute):
    hosts = inventory(compute, gce_update_properties={"labels": {"env": "prod"}})
    task = {"ansible.builtin.import_role": {"name": "inplace.infra.gce_update", "tasks_from": "validated"}}
    run = play([{"hosts": "one,three", "gather_facts": False, "tasks": [task]}], env=compute.env(), inventory=hosts)
    assert "Validating arguments" in run.output
    assert recap(run.succeeded()) == {"one": (0, 0), "three": (1, 0)}


def test_serial_makes_a_call_for_each_batch_and_halts_at_a_failure(play, compute):
    hosts = inventory(compute, gce_update_properties={"machine_type": "e2-small"}, gce_update_allow_restart=True)
    serial = [{"hosts": "one,two,three", "serial": 1, "gather_facts": False, "roles": ["inplace.infra.gce_update"]}]
    compute.stock_out("e2-small", zone="us-central1-b")

    assert (
        "cannot be used with serial"
        in play(serial, env=compute.env(), inventory=hosts, extra_vars={"gce_update_expect_plan": "x"}).output
    )
    assert compute.requests == []

    run = play(serial, env=compute.env(), inventory=hosts)
    assert recap(run) == {"one": (1, 0), "two": (1, 1)}
    assert "rolled back: GCE failed to start" in run.output
    assert methods(compute, "db") == []


def test_one_approval_and_one_max_targets_hold_for_all_batches(play, compute):
    hosts = inventory(compute, gce_update_properties={"tags": ["a"]})
    approval = play(PLAYBOOK, env=compute.env(), inventory=hosts, check=True).stats["inplace_approval"]
    serial = [{"hosts": "one,two,three", "serial": 1, "gather_facts": False, "roles": ["inplace.infra.gce_update"]}]
    limits = {"gce_update_expect_plan": approval, "gce_update_max_targets": 2}

    run = play(serial, env=compute.env(), inventory=hosts, extra_vars=limits).succeeded()
    assert recap(run) == {"one": (1, 0), "two": (1, 0), "three": (0, 0)}
    assert run.by_host("Report each host's outcome")["three"]["remains"]

    hosts["all"]["hosts"]["three"]["gce_update_properties"] = {"tags": ["b"]}
    run = play(serial, env=compute.env(), inventory=hosts, extra_vars=limits)
    assert ("db refused: tags" in run.output, methods(compute, "db")) == (True, [])


def test_a_length_as_the_deadline_counts_from_the_first_batch(play, compute):
    hosts = inventory(compute, gce_update_properties={"tags": ["a"]}, gce_update_deadline=3600)
    serial = [{"hosts": "one,two", "serial": 1, "gather_facts": False, "roles": ["inplace.infra.gce_update"]}]
    env = compute.env() | {"ANSIBLE_INJECT_INVOCATION": "true"}  # Newer releases leave it out of results.
    calls = play(serial, env=env, inventory=hosts, verbosity=3).succeeded().by_host("Update the machines")
    first, second = (call["invocation"]["module_args"]["deadline"] for call in calls.values())
    assert first == second != 3600


def test_a_host_that_a_condition_leaves_out_is_no_part_of_the_fleet(play, compute):
    def role(tag, condition):
        variables = {"gce_update_properties": {"tags": [tag]}}
        return {
            "ansible.builtin.import_role": {"name": "inplace.infra.gce_update"},
            "vars": variables,
            "when": condition,
        }

    hosts = inventory(compute)
    undo = {"inplace.infra.gce_machine": {"name": "web", "project": "lab", "remove_tags": ["first"]}, "run_once": True}
    undo["vars"] = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": sys.executable,
    }
    tasks = [role("first", "inventory_hostname == 'two'"), undo, role("second", "inventory_hostname == 'three'")]
    play(
        [{"hosts": "one,two,three", "gather_facts": False, "tasks": tasks}], env=compute.env(), inventory=hosts
    ).succeeded()
    assert [(write.project, write.target) for write in compute.writes] == [("lab", "web")] * 2 + [("shop", "db")]


def test_a_play_reads_the_results_gets_its_module_defaults_and_sees_no_secret(play, compute):
    secret = {
        "secret_metadata": [{"key": "token", "value": "hunter2"}],
        "machine_type": "{{ none | default(omit, true) }}",
    }
    hosts = inventory(compute, gce_update_properties={"labels": {"env": "prod", "by": "{{ team }}"}} | secret)
    role = {"role": "inplace.infra.gce_update", "when": "inventory_hostname != 'one'"}
    seen = "{{ [gce_update_target.id if gce_update_target is defined else 0, gce_update_result.summary.updated] }}"
    plays = [
        {
            "hosts": "one,two,three",
            "gather_facts": False,
            "vars": {"team": "team-{{ inventory_hostname }}"},
            "module_defaults": {
                "group/inplace.infra.gce": {"api_endpoint": compute.endpoint},
                "inplace.infra.gce_fleet": {"tags": ["by-default"]},
            },
            "roles": [role],
        },
        {"hosts": "one,two,three", "gather_facts": False, "tasks": [{"name": "later", "debug": {"msg": seen}}]},
    ]
    elsewhere = compute.env() | {"GCP_API_ENDPOINT": "http://127.0.0.1:1"}
    run = play(plays, env=elsewhere, inventory=hosts, verbosity=3).succeeded()

    assert {host: result["msg"] for host, result in run.by_host("later").items()} == {
        "one": [0, 2],
        "two": ["projects/lab/zones/us-central1-b/instances/web", 2],
        "three": ["projects/shop/zones/us-central1-a/instances/db", 2],
    }
    assert (compute.instance("db")["labels"]["by"], compute.instance("db")["tags"]["items"]) == (
        "team-three",
        ["by-default"],
    )
    assert compute.metadata("db")["token"] == "hunter2"
    assert "hunter2" not in run.output


def test_the_diff_is_printed_once_and_only_under_diff(play, compute):
    hosts = inventory(compute, gce_update_properties={"labels": {"env": "prod"}})
    plays = [{"hosts": "one,two,three", "gather_facts": False, "roles": ["inplace.infra.gce_update"]}]
    runs = [
        play(plays, env=compute.env(), inventory=hosts, check=True, diff=diff).succeeded() for diff in (False, True)
    ]
    assert [run.output.count("\n  ~ labels.env: dev -> prod  [live]\n") for run in runs] == [0, 1]
    assert "labels.env" not in runs[0].output


def test_a_failed_host_that_was_written_to_is_changed_and_can_be_rescued(play, compute):
    hosts = inventory(compute, gce_update_properties={"machine_type": "e2-small"}, gce_update_allow_restart=True)
    compute.fail("instances.start", status=400, count=99)
    seen = "{{ [gce_update_result.changed, gce_update_result.failed, gce_update_target.status] }}"
    block = {
        "block": [{"ansible.builtin.include_role": {"name": "inplace.infra.gce_update"}}],
        "rescue": [{"name": "rescue", "debug": {"msg": seen}}],
    }
    run = play([{"hosts": "three", "gather_facts": False, "tasks": [block]}], env=compute.env(), inventory=hosts)

    assert compute.instance("db")["status"] == "TERMINATED"
    assert run["rescue"]["msg"] == [True, True, "failed"]
    assert run["Report each host's outcome"]["changed"]


def test_update_machines_takes_flat_text(play, compute):
    for name in ("web-1", "web-2"):
        compute.add_instance(name)
    answers = {"machines": "web-1,\r\n web-2", "labels": "env=prod", "machine_type": " e2-small", "zone": ""}
    run = play("inplace.infra.update_machines", env=compute.env(), extra_vars=answers | {"allow_restart": "True"})
    assert "2 targets: web-1 and web-2" in run.succeeded().output
    assert (machine_type(compute, "web-2"), compute.instance("web-1")["labels"]) == ("e2-small", {"env": "prod"})


def test_molecule_scenario(molecule, compute):
    compute.add_instance("web-1", labels={"team": "shop"})
    molecule("gce_update", env=compute.env())
    assert methods(compute).count("stop") == 1
