"""How the role gce_update joins its hosts into one call, and splits the result."""

import pytest
from ansible_collections.inplace.infra.plugins.plugin_utils._declarations import VariableError
from ansible_collections.inplace.infra.plugins.plugin_utils._gce_update.hosts import (
    fleet_options,
    host_failures,
    host_outcomes,
    read_host,
)


def host(name, **variables):
    return read_host(name, {f"gce_update_{key}": value for key, value in ({"name": name} | variables).items()})


def target(name, status="updated", project="shop", zone="a", **more):
    path = f"projects/{project}/zones/{zone}/instances/{name}"
    return {"name": name, "id": path, "status": status, "changed": status == "updated", **more}


def outcomes(*targets, changed=True, **result):
    machines = {each["name"]: {"name": each["name"]} for each in targets if "/instances/" in each["id"]}
    return host_outcomes({"targets": targets, "changed": changed, "failed": False} | result, machines)


def failures(*targets, **result):
    return host_failures({"failed": False} | result, outcomes(*targets, **result))


def test_hosts_keep_their_own_values_and_may_spell_the_shared_ones_differently():
    one = host("one", properties={"tags": ["a"]}, allow_restart="yes", drain="true", max_unavailable=1, ready_port="")
    options = fleet_options({"one": one, "two": host("two", zone=" b ", drain=True, max_unavailable=" ")})

    blank = dict.fromkeys(["zone", "project", "local_ssd", "fallback_machine_types"])
    blank |= dict.fromkeys(["allow_restart", "allow_irreversible", "keep_external_ip"], False)
    assert options["machines"] == [
        blank | {"name": "one", "tags": ["a"], "allow_restart": True},
        blank | {"name": "two", "zone": "b"},
    ]
    assert (options["drain"], options["max_unavailable"], options["wait_timeout"]) == (True, "1", 600)
    assert not {"ready_port", "expect_plan"} & options.keys()


def test_a_disagreement_names_the_variables_and_both_hosts():
    with pytest.raises(VariableError, match="gce_update_ready_port and gce_update_drain, and two differs from one"):
        fleet_options({"one": host("one"), "two": host("two", drain=True, ready_port=80)})


def test_a_bad_value_names_its_host_and_its_variable():
    with pytest.raises(VariableError, match="For the host one: gce_update_drain cannot be 'maybe'"):
        host("one", drain="maybe")


def test_namesakes_each_find_their_own_target():
    targets = [target("web", project="lab"), target("web", zone="b"), target("web", project="home")]
    machines = {
        "bare": {"name": "web"},
        "link": {"name": "https://example.com/compute/v1/projects/lab/zones/a/instances/web"},
        "placed": {"name": "web", "project": "projects/shop", "zone": "projects/shop/zones/B"},
    }
    found = host_outcomes({"targets": targets, "changed": True, "failed": False}, machines)
    assert [found[name]["id"] for name in ("link", "placed", "bare")] == [each["id"] for each in targets]


@pytest.mark.parametrize(
    ("status", "written", "fails"),
    [
        ("planned", True, False),
        ("unchanged", False, False),
        ("rolled_back", True, True),
        ("failed", True, True),
        ("failed", False, True),
        ("refused", False, True),
        ("refused", True, True),
        ("skipped", False, True),
    ],
)
def test_how_a_host_counts_in_a_failed_fleet(status, written, fails):
    targets = target("other", "refused"), target("web", status, changed=written)
    web = outcomes(*targets, changed=True, failed=True, msg="No.")["web"]
    assert (web["changed"], "web" in failures(*targets, failed=True, msg="No.")) == (written, fails)


def test_a_message_alone_is_no_failure():
    assert failures(target("web", "skipped", reason="It has a Local SSD."), changed=False, msg="Done.") == {}


def test_a_failure_that_is_no_hosts_own_falls_on_the_first():
    zone = target("b", "refused") | {"id": "projects/shop/zones/b"}
    found = failures(target("one", "unchanged"), target("two", "unchanged"), zone, failed=True, msg="b is silent.")
    assert found == {"one": "b is silent."}


def test_a_failure_before_the_plan_fails_every_host():
    result = {"targets": [], "changed": False, "failed": True, "msg": "No."}
    found = host_failures(result, host_outcomes(result, {"one": {}, "two": {}}))
    assert found == {"one": "No.", "two": "failed: see the message of one."}


def test_a_host_without_a_target_fails_even_if_the_fleet_did_not():
    result = {"targets": [target("one")], "changed": True, "failed": False}
    assert list(host_failures(result, host_outcomes(result, {"one": {"name": "one"}, "two": {}}))) == ["two"]


def test_the_host_that_failed_gives_the_message_and_not_one_that_waited():
    targets = target("a", "skipped", reason="Not begun."), target("b", "failed", reason="No.")
    found = failures(*targets, failed=True, msg="b failed: No.")
    assert found == {"a": "skipped: Not begun.", "b": "b failed: No."}


def test_each_cause_is_given_once():
    reasons = {"a": "Too big.", "b": "Too big.", "c": "Too old.", "d": "Too old."}
    targets = [target(name, "refused", reason=reason) for name, reason in reasons.items()]
    assert failures(*targets, failed=True, msg="a and b refused: Too big.") == {
        "a": "a and b refused: Too big.",
        "b": "refused: see the message of a.",
        "c": "refused: Too old.",
        "d": "refused: see the message of c.",
    }


def test_the_diff_goes_to_one_host_that_ansible_prints_it_for():
    found = outcomes(target("b", "unchanged"), target("c"), target("d"), diff={"prepared": "x"})
    assert [name for name, each in found.items() if "diff" in each] == ["c"]
