"""An approval covers any part of its plan, and nothing else."""

import base64
import zlib
from dataclasses import replace

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.plan import Change, Disruption, Secrecy
from hypothesis import given
from hypothesis import strategies as st

from tests.sandbox.tasks import statuses
from tests.unit.core.support import LIVE, RESTART, run, target

WINDOW = {"max_unavailable": "1"}
CHANGES = st.builds(
    Change, st.sampled_from("abc"), st.none(), st.sampled_from(["x", 1, ["x"], "y" * 200]), st.just(Disruption.LIVE)
)
PLANS = st.dictionaries(st.sampled_from("pqrs"), st.lists(CHANGES, unique_by=lambda change: change.property))


def approval_of(*targets, **params):
    return run(*targets, check_mode=True, **params)[0]["approval"]


def targets_of(plan):
    return [target(name, *changes) for name, changes in plan.items()]


@pytest.mark.parametrize("blank", ["", " \n"])
def test_a_run_that_changes_something_under_a_blank_approval_says_so(blank):
    result, done = run(target("a", LIVE), expect_plan=blank)
    assert (done, len(result["warnings"])) == (["apply a"], 1)
    assert result["warnings"][0].startswith("expect_plan is blank")
    assert run(target("a", LIVE), expect_plan=blank, check_mode=True)[0]["warnings"] == []
    assert run(target("a"), expect_plan=blank)[0]["warnings"] == []
    assert run(target("a", LIVE))[0]["warnings"] == []


@given(PLANS, PLANS, st.data())
def test_a_plan_is_applied_if_and_only_if_it_is_a_part_of_the_approved_one(approved, other, data):
    part = {name: [c for c in changes if data.draw(st.booleans())] for name, changes in approved.items()}
    for plan in (part, other):
        result, done = run(*targets_of(plan), expect_plan=approval_of(*targets_of(approved)))
        uncovered = {name for name, changes in plan.items() if any(c not in approved.get(name, ()) for c in changes)}
        assert {name for name, status in statuses(result).items() if status == "refused"} == uncovered
        assert len(done) == (0 if uncovered else sum(map(bool, plan.values())))


@pytest.mark.parametrize(
    ("now", "message"),
    [
        (target("b", LIVE), "b refused: It is not in the approved plan"),
        (replace(target("a", LIVE), identity="new"), "or has been replaced"),
        (target("a", replace(LIVE, before="pink")), "from pink to blue. The approved change is from red to blue."),
        (target("a", replace(LIVE, property="hue")), "hue would go from red to blue. No change to it is approved."),
        (target("a", replace(LIVE, disruption=Disruption.RESTART)), "colour now needs a restart"),
        (target("a", RESTART, approved_options={"max_unavailable": "50%"}), "max_unavailable is 50%, and was 1 in"),
        (target("a", RESTART, approved_options=WINDOW | {"ready_port": 22}), "ready_port is 22, and was not set in"),
    ],
)
def test_a_refusal_names_the_target_and_what_differs(now, message):
    approval = approval_of(target("a", LIVE, RESTART, approved_options=WINDOW), target("c", LIVE))
    result, done = run(now, target("c", LIVE), expect_plan=approval, skip_refused=True)
    assert (message in result["msg"], statuses(result)["c"], done) == (True, "skipped", [])


def test_a_change_that_no_longer_needs_its_restart_is_covered():
    approval = approval_of(target("a", RESTART, approved_options=WINDOW))
    assert run(target("a", replace(RESTART, disruption=Disruption.LIVE)), expect_plan=approval)[1] == ["apply a"]


@pytest.mark.parametrize("joined", [" ".join, "\r\n".join, ", ".join, str])
def test_several_approvals_cover_the_parts_of_all(joined):
    approvals = [approval_of(target(name, LIVE)) for name in "abc"]
    assert run(target("a", LIVE), target("c", LIVE), expect_plan=joined(approvals))[1] == ["apply a", "apply c"]


@pytest.mark.parametrize("damage", [lambda text: text[:-3], lambda text: f"{text[:40]}\n{text[40:]}", "{} x".format])
def test_a_damaged_approval_covers_nothing(damage):
    result, done = run(target("a", LIVE), expect_plan=damage(approval_of(target("a", LIVE))))
    assert ("damaged or cut short" in result["msg"], done) == (True, [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [("APPROVAL", "neither an approval"), ("0123456789abcde", "neither"), ("0123456789abcdef", "has changed since")],
)
def test_only_a_real_plan_id_is_blamed_on_a_change_since_the_preview(given, cause):
    result, done = run(target("a", LIVE), expect_plan=given)
    assert (cause in result["msg"], done) == (True, [])


def test_what_was_skipped_as_refused_is_not_approved():
    approval = approval_of(target("a", LIVE), target("b", LIVE, refusals=["No."]), skip_refused=True)
    assert statuses(run(target("b", LIVE), expect_plan=approval)[0]) == {"b": "refused"}


def test_no_hidden_value_is_in_an_approval_and_nothing_of_a_secret():
    def holding(value, secrecy):
        return approval_of(target("a", Change("key", None, value, Disruption.LIVE, secrecy)))

    content = zlib.decompress(base64.urlsafe_b64decode(holding("hunter2", Secrecy.HIDDEN).split(".")[2] + "=="))
    assert (b"key" in content, b"hunter2" in content) == (True, False)
    assert holding("one", Secrecy.HIDDEN) != holding("two", Secrecy.HIDDEN)
    assert holding("1", Secrecy.SECRET) == holding("123456", Secrecy.SECRET)
