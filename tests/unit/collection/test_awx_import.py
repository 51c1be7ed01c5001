"""What can be checked of the files in awx/ without an AWX."""

import pytest

from tests.sandbox.awx import IMPORTED, LaunchRefused, imported, launch_variables
from tools import collection

TEMPLATES = {template["name"]: template for template in IMPORTED["job_templates"]}
WORKFLOWS = IMPORTED["workflow_job_templates"]
GUARDS = ("inplace_approval", "inplace_plan_id", "inplace_require_plan", "gce_update_expect_plan")


def questions(template):
    return template["related"]["survey_spec"]["spec"]


@pytest.mark.parametrize("playbook", collection.PLAYBOOKS)
def test_a_workflow_applies_only_what_was_previewed_and_approved(playbook):
    workflow = imported("workflow_job_templates", collection.playbook_declaration(playbook).title)
    first, approval, last = workflow["related"]["workflow_nodes"]
    preview, apply = (TEMPLATES[node["unified_job_template"]["name"]] for node in (first, last))

    assert first["related"] == {"success_nodes": [approval["natural_key"]]}
    assert approval["related"]["success_nodes"] == [last["natural_key"]]
    assert approval["related"]["create_approval_template"]["name"]
    assert (preview["job_type"], apply["job_type"]) == ("check", "run")
    assert preview["playbook"] == apply["playbook"] == f"playbooks/{playbook}.yml"
    assert apply["extra_vars"] == "inplace_require_plan: true"
    assert (workflow["allow_simultaneous"], apply["allow_simultaneous"]) == (True, False)
    assert (workflow["survey_enabled"], apply["survey_enabled"]) == (True, False)

    # A launch's variables outrank the preview's artifacts and the apply's own.
    required = {question["variable"]: "x" for question in questions(workflow) if question["required"]}
    for name in GUARDS:
        with pytest.raises(LaunchRefused, match=name):
            launch_variables(workflow, required | {name: ""})


def test_a_launch_can_choose_nothing_but_answers_and_hosts():
    launchable = [*TEMPLATES.values(), *WORKFLOWS]
    prompts = {field for each in launchable for field, on in each.items() if field.startswith("ask_") and on}
    assert prompts == {"ask_inventory_on_launch", "ask_limit_on_launch"}


def test_no_team_can_start_a_job_that_writes_or_both_launch_and_approve():
    writing = {name for name, template in TEMPLATES.items() if template["job_type"] == "run"}
    for team, on_workflows in (("operators", "Execute"), ("approvers", "Approve")):
        roles = imported("teams", f"inplace.infra {team}")["related"]["roles"]
        granted = [(role["content_object"]["name"], role["name"]) for role in roles]
        assert sorted(name for name, _ in granted) == sorted(each["name"] for each in (*TEMPLATES.values(), *WORKFLOWS))
        assert {role for name, role in granted if name in writing} == {"Read"}
        assert {role for name, role in granted if name not in TEMPLATES} == {on_workflows}


def test_a_question_says_so_if_skipping_it_means_yes():
    asked = {each["variable"]: each["question_description"] for flow in WORKFLOWS for each in questions(flow)}
    assert asked["allow_loss_at_restart"].endswith("True, if not given.")
    assert "True, if not given" not in asked["allow_unschedulable"]


def test_no_blank_answer_can_hide_a_value_of_the_inventory():
    workflow = imported("workflow_job_templates", "Update inventory machines")
    assert launch_variables(workflow, {}) == {"deadline": ""}
    with pytest.raises(LaunchRefused):
        launch_variables(workflow, {"gce_update_peer_label": ""})


@pytest.mark.parametrize("schedule", collection.load("awx/drift-schedules.yml")["schedules"], ids=lambda s: s["name"])
def test_a_schedule_answers_the_survey_of_a_drift_check(schedule):
    template = TEMPLATES[schedule["unified_job_template"]["name"]]
    assert (template["job_type"], template["extra_vars"]) == ("check", "inplace_fail_on_change: true")
    assert schedule["extra_data"].items() <= launch_variables(template, schedule["extra_data"]).items()
    assert ("inventory" in schedule) == template.get("ask_inventory_on_launch", False)
