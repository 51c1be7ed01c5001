"""Renders awx/import.json, in the form that `awx export` writes, from the playbooks' declarations."""

import json

from tools import collection

FILE = collection.ROOT / "awx/import.json"
ORGANIZATION = {"type": "organization", "name": "Default"}
APPROVAL_SECONDS = 24 * 60 * 60
QUESTION_TYPES = {"text": "text", "time": "text", "int": "integer", "bool": "multiplechoice"}
# AWX's forms cap an answer at a short length unless the question gives its own.
LIMITS = {"text": 1024, "textarea": 1_000_000, "password": 1_000_000, "integer": 1_000_000}
# Each team's role on the workflows and on each step. Execute and Approve include Read.
TEAMS = {
    "operators": {"workflow": "Execute", "preview": "Execute", "apply": "Read", "drift check": "Execute"},
    "approvers": {"workflow": "Approve", "preview": "Read", "apply": "Read", "drift check": "Read"},
}
STEPS = {
    "preview": {"job_type": "check", "allow_simultaneous": True},
    "apply": {"job_type": "run", "allow_simultaneous": False, "extra_vars": "inplace_require_plan: true"},
    "drift check": {"job_type": "check", "allow_simultaneous": True, "extra_vars": "inplace_fail_on_change: true"},
}


def key(kind, name):
    return {"type": kind, "name": name, "organization": ORGANIZATION}


PROJECT = key("project", collection.NAME)
INVENTORY = key("inventory", f"{collection.NAME} localhost")


def asset(natural_key, **fields):
    return {"name": natural_key["name"], **fields, "natural_key": natural_key}


def question(job, variable):
    kind = "multiplechoice" if variable.choices else QUESTION_TYPES.get(variable.kind, "textarea")
    kind = "password" if variable.password else kind
    is_of_the_role = variable.name in job.role_questions
    description = variable.help.replace("`", "")
    if is_of_the_role:
        description += " An answer outranks the inventory."
    elif variable.default is True:  # People take a question that they skip for a no.
        description += " True, if not given."
    asked = {
        "variable": variable.name,
        "question_name": variable.label,
        "question_description": description,
        "type": kind,
        "required": variable.required or [variable.name] == [n for n in job.needs_one_of if job.variables[n].label],
        "default": "",  # The playbook supplies the real one.
    }
    if kind == "multiplechoice":
        return asked | {"choices": variable.choices or ["false", "true"]}
    # A blank would hide the inventory's value. Where a blank is too short, AWX leaves the variable out.
    return asked | {"min": int(is_of_the_role and kind != "integer"), "max": LIMITS[kind]}


def survey(job, *, with_limits=True):
    variables = {**job.variables, **job.role_questions, **(job.common if with_limits else {})}
    spec = [question(job, variable) for variable in variables.values() if variable.label]
    return {"survey_spec": {"name": "", "description": "", "spec": spec}}


def launch_fields(job):
    return {
        "description": job.description.replace("`", ""),
        **dict.fromkeys((f"ask_{name}_on_launch" for name in job.prompts), True),
        # Free variables would outrank the preview's approval, and the guard that demands one.
        "ask_variables_on_launch": False,
    }


def template_key(job, step):
    return key("job_template", f"{job.title} ({step})")


def steps(job):
    return [step for step in STEPS if step != "drift check" or job.drift_check]


def job_template(job, step):
    # The playbooks show their diff line by line. Under --diff Ansible would make it one event, which AWX cuts.
    runs = {"project": PROJECT, "inventory": INVENTORY, "playbook": f"playbooks/{job.name}.yml", "diff_mode": False}
    # An apply job gets its answers from the workflow alone.
    asks = step != "apply"
    related = survey(job, with_limits=step == "preview") if asks else {}
    fields = STEPS[step] | launch_fields(job) | runs
    return asset(template_key(job, step), **fields, survey_enabled=asks, related=related)


def workflow(job):
    own_key = key("workflow_job_template", job.title)

    def node_key(identifier):
        return {"type": "workflow_job_template_node", "identifier": identifier, "workflow_job_template": own_key}

    def node(identifier, related, **fields):
        return {"identifier": identifier, **fields, "related": related, "natural_key": node_key(identifier)}

    approval = {
        "name": f"Approve: {job.title}",
        "description": "Read the diff in this workflow's preview job. Nothing but those changes will be applied.",
        "timeout": APPROVAL_SECONDS,
    }
    nodes = [
        node("preview", {"success_nodes": [node_key("approve")]}, unified_job_template=template_key(job, "preview")),
        node("approve", {"success_nodes": [node_key("apply")], "create_approval_template": approval}),
        node("apply", {}, unified_job_template=template_key(job, "apply")),
    ]
    return asset(
        own_key,
        organization=ORGANIZATION,
        **launch_fields(job),
        allow_simultaneous=True,  # Or one request that waits for approval would hold up every other.
        survey_enabled=True,
        related=survey(job) | {"workflow_nodes": nodes},
    )


def team(name, jobs):
    granted = [("workflow", key("workflow_job_template", job.title)) for job in jobs]
    granted += [(step, template_key(job, step)) for job in jobs for step in steps(job)]
    roles = [{"type": "role", "name": TEAMS[name][what], "content_object": on} for what, on in granted]
    return asset(key("team", f"{collection.NAME} {name}"), organization=ORGANIZATION, related={"roles": roles})


def render():
    jobs = [collection.playbook_declaration(playbook) for playbook in collection.PLAYBOOKS]
    inventory = asset(INVENTORY, organization=ORGANIZATION, description="No hosts: the playbooks only call APIs.")
    everything = {
        "inventory": [inventory],
        "job_templates": [job_template(job, step) for job in jobs for step in steps(job)],
        "workflow_job_templates": [workflow(job) for job in jobs],
        "teams": [team(name, jobs) for name in TEAMS],
    }
    return json.dumps(everything, indent=2) + "\n"
