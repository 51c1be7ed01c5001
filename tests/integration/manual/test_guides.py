"""Each play in the manual runs as it is printed, and gives the output that is printed under it."""

import pytest

from tests.integration.manual.pages import check_output, plays_in
from tests.sandbox import scenes
from tests.sandbox.environment import ROOT

SCENES = {
    "README.md": scenes.web_tier,
    "docs/addresses-disks-keys.md": scenes.security_baseline,
    "docs/aks.md": scenes.kubenet_cluster,
    "docs/approvals.md": scenes.web_tier,
    "docs/cluster-api.md": scenes.capg_cluster,
    "docs/draining.md": scenes.workers,
    "docs/fleets.md": scenes.web_tier,
    "docs/getting-started.md": scenes.getting_started,
    "docs/instance-groups.md": scenes.managed_group,
    "docs/machines.md": scenes.database,
    "docs/other-owners.md": scenes.terraform_vm,
    "docs/placement.md": scenes.infra_pool,
    "docs/reports.md": scenes.web_tier,
    "docs/sign-in.md": scenes.web_tier,
    "docs/tolerations.md": scenes.infra_pool,
    "docs/undo.md": scenes.web_tier,
}
OPENED_BY_AN_EXAMPLE = {f"docs/{name}.md" for name in ("kops", "kubearmor", "node-pools", "rightsizing", "serving")}


@pytest.mark.parametrize("page", SCENES)
def test_a_page_shows_the_real_output_of_its_plays(page, stage, tmp_path):
    run = stage(SCENES[page])
    for number, play in enumerate(plays_in(page)):
        (tmp_path / "playbook.yml").write_text(play)
        check_output(page, number, run(check=True))


def test_the_play_of_the_approvals_page_refuses_a_blank_approval(stage, compute, tmp_path):
    run = stage(scenes.web_tier)
    (tmp_path / "playbook.yml").write_text(plays_in("docs/approvals.md")[0])
    assert ("The approval is blank" in run(approval="").result["msg"], compute.requests) == (True, [])


def test_no_page_with_a_play_is_left_out():
    pages = ["README.md", *(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
    assert {page for page in pages if plays_in(page)} == SCENES.keys() | OPENED_BY_AN_EXAMPLE
