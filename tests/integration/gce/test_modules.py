"""The modules as a playbook meets them."""

import json
import socket

from tests.sandbox.gce_tasks import machine_type, methods

CHANGE = {
    "labels": {"env": "prod", "shard": 7},
    "tags": ["https"],
    "metadata": {"b": "2"},
    "machine_type": "e2-standard-4",
}


def machine(label, ignore_errors=True, **options):
    return {"name": label, "inplace.infra.gce_machine": {"name": "web-1", **options}, "ignore_errors": ignore_errors}


def test_preview_refuse_apply_and_repeat(play, compute):
    before = compute.add_instance("web-1", labels={"env": "dev", "team": "a"}, tags=["ssh"], metadata={"a": "1"})
    tasks = [machine("no consent", **CHANGE), machine("change", False, allow_restart=True, **CHANGE)]

    check = play(tasks, env=compute.env(read_only=True), check=True, diff=True).succeeded()
    assert compute.writes == []
    assert "  ~ labels.env: dev -> prod  [live]\n" in check.output
    assert "  ~ machine_type: e2-medium -> e2-standard-4  [restart]\n" in check.output
    assert "labels.shard is a YAML integer" in check.output

    plan_id = check["change"]["plan_id"]
    real = play([*tasks, machine("again", False, expect_plan=plan_id, **CHANGE)], env=compute.env()).succeeded()

    assert check["no consent"]["msg"] == real["no consent"]["msg"]
    assert (real["no consent"]["failed"], real["no consent"]["summary"]["refused"]) == (True, 1)
    (planned,), (updated,) = check["change"]["targets"], real["change"]["targets"]
    times = updated.pop("times")
    assert times["begun"] <= times["down"] <= times["back"] <= times["ended"]
    assert updated == planned | {"status": "updated", "changes": [c | {"applied": True} for c in planned["changes"]]}
    assert (real["change"]["plan_id"], real["change"]["changed"], real["again"]["changed"]) == (plan_id, True, False)
    assert "[1/1] web-1: updated" in real.output
    assert methods(compute) == [
        "setLabels",
        "setTags",
        "setMetadata",
        "setMetadata",
        "stop",
        "setMachineType",
        "start",
        "setMetadata",
    ]
    assert all("gapic" in write.api_client for write in compute.writes)
    after = compute.instance("web-1")
    assert (after["id"], after["status"], machine_type(compute, "web-1")) == (before["id"], "RUNNING", "e2-standard-4")
    assert after["labels"] == {"env": "prod", "team": "a", "shard": "7"}
    assert (set(after["tags"]["items"]), compute.metadata("web-1")) == ({"ssh", "https"}, {"a": "1", "b": "2"})


def test_every_way_to_sign_in_and_to_fail_to(play, compute, tmp_path):
    compute.add_instance("web-1")
    key = compute.service_account_key()
    file = tmp_path / "key.json"
    file.write_text(json.dumps(key), encoding="utf-8-sig")
    (tmp_path / "adc.json").write_text(json.dumps(key))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        token = {"access_token": compute.token, "project": "shop"}
        good = [
            machine("file with a BOM", service_account_file=str(file)),
            machine("map", service_account_contents=key),
            machine("task over environment", **token) | {"environment": {"GCP_AUTH_KIND": "serviceaccount"}},
            machine("default") | {"environment": {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "adc.json")}},
        ]
        bad = {
            "No GCE credentials": {},
            "which needs access_token": {"auth_kind": "accesstoken"},
            "rejected the access token": token | {"access_token": "expired"},
            "rejected the credentials": {"service_account_contents": json.dumps(key | {"client_email": "x@shop"})},
            "has no private_key": {"service_account_contents": '{"client_email": "x@shop"}'},
            "no usable answer from " + nowhere: token | {"api_endpoint": nowhere},
            "There is no such VM in the project shop": token | {"name": "web-9"},
        }
        (tmp_path / "token").write_text("expired")
        federated = {
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{compute.endpoint}/token",
            "credential_source": {"file": str(tmp_path / "token")},
        }
        (tmp_path / "federated.json").write_text(json.dumps(federated))
        outside = {"environment": {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "federated.json")}}
        tasks = [
            machine("outside", project="shop") | outside,
            *good,
            *(machine(message, **options) for message, options in bad.items()),
        ]
        env = {"GCP_API_ENDPOINT": compute.endpoint, "GCP_PROJECT": ""}
        # Older releases of google-auth ignore NO_GCE_CHECK, so they get our closed port as their metadata server.
        env |= dict.fromkeys(["GCE_METADATA_IP", "GCE_METADATA_HOST"], nowhere.removeprefix("http://"))
        run = play(tasks, env=env, check=True, verbosity=3)

    for task in good:
        assert run[task["name"]]["targets"][0]["id"] == "projects/shop/zones/us-central1-a/instances/web-1"
    for message in bad:
        assert run[message]["failed"]
        assert message in run[message]["msg"]
    assert "the provider of the workload identity pool" in run["outside"]["msg"]
    assert "Traceback" not in run.output
    assert key["private_key"].splitlines()[1] not in run.output + json.dumps(run.results)


def test_no_secret_reaches_the_output_the_result_or_the_system_log(play, compute, tmp_path):
    compute.add_instance(
        "web-1", metadata={"startup-script": "OLD-SECRET", "ssh-keys": "KEPT-SECRET", "licence": "OLD-SECRET"}
    )
    log = tmp_path / "syslog"
    (tmp_path / "syslog.py").write_text(
        "LOG_USER = LOG_INFO = 0\nopenlog = lambda *a: None\n"
        f"syslog = lambda level, text: open({str(log)!r}, 'a').write(text)\n"
    )
    secret = {"secret_metadata": [{"key": "pem", "value": "line 1\nPEM-SECRET"}]}
    secret["secret_metadata"].append({"key": "short", "value": "1"})
    metadata = {"startup-script": "NEW-SECRET", "db_password": "PW-SECRET", "licence": "NEW-SECRET", "plain": "visible"}
    metadata["db"] = "postgres://app:in-the-url@db/x"
    options = {"metadata": metadata, "hidden_metadata_keys": ["licence"], **secret}
    own = {
        "name": "web-1",
        "secret_metadata": [{"key": "own", "value": "OWN-SECRET"}],
        "metadata": {"user-data": "UD-SECRET"},
    }
    environment = {"environment": {"PYTHONPATH": f"{tmp_path}:{{{{ lookup('env', 'PYTHONPATH') }}}}"}}
    # In variables, since Ansible quotes the playbook's own lines when a task fails.
    tasks = [
        {"name": "change", "inplace.infra.gce_fleet": {name: f"{{{{ v.{name} }}}}" for name in (*options, "machines")}},
        {
            "name": "typo",
            "inplace.infra.gce_machine": {
                "name": "web-1",
                "metadata": "{{ v.metadata }}",
                "hidden_metadata_keys": "licence",
                "lables": 1,
            },
            "ignore_errors": True,
        },
        {"name": "text", "inplace.infra.gce_fleet": {"machines": "{{ v.machines | to_json }}"}, "ignore_errors": True},
        {
            "name": "info",
            "inplace.infra.gce_machine_info": {
                "machines": ["web-1"],
                "hidden_metadata_keys": ["licence", "pem", "own", "short", "db"],
            },
        },
    ]
    variables = {"v": options | {"machines": [own]}}
    run = play(
        [task | environment for task in tasks], env=compute.env(), extra_vars=variables, diff=True, verbosity=4
    ).succeeded()

    everything = run.output + json.dumps(run.results) + log.read_text()
    assert "SECRET" not in everything
    assert compute.token not in everything
    assert "'plain': 'visible'" in log.read_text()
    assert "in-the-url" not in log.read_text()
    assert run["change"]["targets"][0]["id"] == "projects/shop/zones/us-central1-a/instances/web-1"
    assert "~ metadata.startup-script: <hidden, 10 bytes> -> <hidden, 10 bytes>" in run.output
    assert "ssh-keys" not in json.dumps(run["change"])
    assert run["info"]["machines"][0]["metadata"] == {"plain": "visible"}
    assert (compute.metadata("web-1")["pem"], compute.metadata("web-1")["own"]) == ("line 1\nPEM-SECRET", "OWN-SECRET")


def test_an_option_of_the_wrong_shape_is_told_the_right_one_and_shows_no_secret(play, compute):
    def entry(label, **options):
        fleet = {"machines": [{"name": "web-1", **options}]}
        return {"name": label, "inplace.infra.gce_fleet": fleet, "ignore_errors": True}

    tasks = [
        machine("secret", secret_metadata="{{ secrets }}"),
        entry("map", disks={"boot": True, "size_gb": 50}),
        entry("boolean", shielded_instance_config=True),
        entry("number", secret_metadata="{{ pins }}"),
        machine("numbers", secret_metadata="{{ pins }}"),
        machine("list", scheduling=[{"automatic_restart": True}]),
    ]
    variables = {"secrets": {"db-password": "PW-SECRET"}, "pins": [73915482604]}
    run = play(tasks, env=compute.env(), extra_vars=variables, verbosity=3)
    assert "73915482604" not in run.output + json.dumps(run.results)
    assert run["secret"]["msg"] == (
        "secret_metadata takes a list, not a map. Begin each entry with a dash. An entry takes these keys: key, value."
    )
    assert run["map"]["msg"].startswith("For the machine web-1: disks takes a list, not a map.")
    assert "web-1: shielded_instance_config cannot be a boolean. It takes these keys: " in run["boolean"]["msg"]
    for label in ("number", "numbers"):
        assert "secret_metadata cannot be a number. It takes these keys: key, value." in run[label]["msg"]
    assert run["list"]["msg"].startswith("scheduling takes a map, not a list.")
    assert ("PW-SECRET" in run.output + json.dumps(run.results), compute.requests) == (False, [])


def test_a_registered_snapshot_restores(play, compute):
    compute.add_instance("web-1", labels={"env": "dev"}, metadata={"note": "{{ not a template }}"})
    restore = {"inplace.infra.gce_fleet": {"machines": "{{ saved.machines }}"}}
    tasks = [
        {"inplace.infra.gce_machine_info": {"filter": "labels.env = dev"}, "register": "saved"},
        {"name": "at once", **restore},
        machine("drift", False, labels={"new": "1"}, metadata={"note": "x"}),
        {"name": "later", **restore},
    ]
    run = play(tasks, env=compute.env()).succeeded()
    assert (run["at once"]["changed"], run["later"]["changed"]) == (False, True)
    assert (compute.instance("web-1")["labels"], compute.metadata("web-1")) == (
        {"env": "dev"},
        {"note": "{{ not a template }}"},
    )


def test_a_huge_value_is_refused_briefly(play, compute, tmp_path):
    compute.add_instance("web-1")
    (tmp_path / "huge").write_text("x" * 10_000_000)
    tasks = [
        machine("past the limit", machine_type=f"{{{{ lookup('file', '{tmp_path}/huge') }}}}"),
        machine("within it", machine_type="{{ 'X!' * 100000 }}"),
    ]
    run = play(tasks, env=compute.env())
    assert "machine_type holds a text of 10,000,000 characters" in run["past the limit"]["msg"]
    assert "must be a name such as e2-standard-4" in run["within it"]["msg"]
    assert len(run.output) < 5000
