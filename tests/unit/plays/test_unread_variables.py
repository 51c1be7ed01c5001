import pytest
from ansible_collections.inplace.infra.plugins.plugin_utils._declarations import role_variables
from ansible_collections.inplace.infra.plugins.plugin_utils._unread_variables import lacks_prefix, mentioned, near_miss

from tools import collection

KNOWN = [*collection.playbook_variables("update_machines"), *role_variables("gce_update")]


@pytest.mark.parametrize(
    ("name", "meant", "refuses"),
    [
        ("machine_typ", "machine_type", True),
        ("Machine-Type", "machine_type", True),
        ("label", "labels", True),
        ("drian", "drain", True),
        ("inplace_planid", "inplace_plan_id", True),
        ("gce_update_expect_plna", "gce_update_expect_plan", True),
        ("gce_updat_drain", "gce_update_drain", True),
        ("inplace_approvals", "inplace_approval", True),
        ("inplace_approval_old", "inplace_approval", False),
        ("ssh_keys_remove", "remove_ssh_keys", False),
        ("zones", "zone", False),
        ("old_machine_type", "machine_type", False),
        ("project_id", "project", False),
        ("gce_update_names", "gce_update_name", False),
    ],
)
def test_a_misspelling_refuses_and_a_likeness_warns(name, meant, refuses):
    finding = near_miss(name, KNOWN, "gce_update_")
    assert (finding.text.endswith(f"Did you mean {meant}?"), finding.refuses) == (True, refuses)


@pytest.mark.parametrize("name", ["ticket", "done", "domain", "env", "gce_update_enabled", "gce_update_hosts"])
def test_an_unrelated_name_passes(name):
    assert near_miss(name, KNOWN, "gce_update_") is None


def test_someone_who_also_gave_the_right_name_is_only_warned():
    assert not near_miss("machine", KNOWN, given={"machine", "machines"}).refuses


@pytest.mark.parametrize(
    ("name", "value", "refuses"),
    [
        ("approval", "approval-1.0123456789abcdef.eNo", True),
        ("plan_id", "0123456789abcdef", True),
        ("only", "web-1", True),
        ("approval", "CHG-1042", False),
        ("plan_id", "gold", False),
        ("report", "run.json", False),
        ("before_restart", "fail_over.yml", False),
    ],
)
def test_a_name_without_its_prefix_is_refused_only_if_it_is_surely_ours(name, value, refuses):
    finding = lacks_prefix(name, value, [*KNOWN, "undo_only"], "gce_update_")
    assert (finding.text.endswith(f"_{name}?"), finding.refuses) == (True, refuses)


def test_mentions_are_followed_through_other_variables():
    raw = {
        "properties": {"labels": ["{{ tier | default(item.size) }} and unused"]},
        "tier": "{% if hostvars[x].role %}{{ properties }}{% endif %}",
        **dict.fromkeys(("role", "size", "unused", "labels", "hostvars"), "{{ 1 }}"),
    }
    assert mentioned(["properties"], raw) == {"tier", "role", "properties"}
