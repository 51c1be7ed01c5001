"""ready_http and peer_label."""

import pytest
from ansible_collections.inplace.infra.plugins.module_utils._core.errors import InplaceError

from tests.integration.serving.support import add_vms, most_down_at_once, plan, resize, stops
from tests.sandbox.tasks import notes, statuses, succeeded

PEERS = {"peer_label": "cluster"}


@pytest.fixture
def pair(compute):
    return add_vms(compute, "primary", "replica", labels={"cluster": "db"})


def test_the_next_vm_waits_until_the_last_answers(compute, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names, guests, others = add_vms(compute, "a", "b"), compute.serve_http(), []
    compute.set_guest(serves_after=0.5)
    compute.before_write(lambda request: others.append(compute.is_serving("a")), "instances.stop", "b")
    succeeded(resize(compute, names, ready_http={"port": guests.port, "path": "healthz?deep=a b"}))
    assert others == [True]


def test_a_bad_status_halts_the_roll_unless_it_is_listed_and_a_query_is_not_shown(compute):
    names, guests = add_vms(compute, "a", "b"), compute.serve_http()
    guests.answer(status=302)
    check = {"port": guests.port, "path": "/up?token=hunter2"}
    result = resize(compute, names, ready_http=check, wait_timeout=1)
    assert statuses(result) == {"a": "failed", "b": "skipped"}
    assert ("/up answered 302" in result["msg"], "hunter2" in str(result)) == (True, False)
    succeeded(resize(compute, names, ready_http=check | {"status": [200, 302]}))


def test_a_certificate_is_validated_unless_the_task_says_not(compute):
    names, guests = add_vms(compute, "a"), compute.serve_http(https=True)
    check = {"port": guests.port, "scheme": "HTTPS"}
    assert "CERTIFICATE_VERIFY_FAILED" in resize(compute, names, ready_http=check, wait_timeout=1)["msg"]
    succeeded(resize(compute, names, ready_http=check | {"validate_certs": False}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ready_http": {"port": 0}}, "from 1 to 65535"),
        ({"ready_http": {"path": "http://web/healthz"}}, "not a URL"),
        ({"ready_http": {"status": []}}, "must list HTTP statuses"),
        ({"ready_http": {"scheme": "tcp"}}, "one of http, https"),
        ({"peer_label": "cluster=db"}, "a label's key"),
        ({"peer_label": "a:* OR name"}, "a label's key"),
    ],
)
def test_bad_input_is_named_before_any_request(compute, options, cause):
    with pytest.raises(InplaceError, match=cause):
        plan(compute, "a", **options)
    assert compute.requests == []


def test_a_stopped_peer_refuses_the_preview_though_it_is_not_selected(compute, pair):
    add_vms(compute, "elsewhere", labels={"cluster": "cache"}, status="TERMINATED")
    assert "only while these are in service: replica." in notes(succeeded(plan(compute, ["primary"], **PEERS)))
    compute.other.stop("replica")
    assert "Of its peers, out of service: replica (stopped)" in plan(compute, ["primary"], **PEERS)["msg"]


def test_without_peer_label_the_preview_warns_of_those_that_are_down_or_unready(compute, pair):
    guests = compute.serve_http()
    assert plan(compute, pair, ready_port=guests.port)["warnings"] == []
    compute.set_serving("replica", False)
    add_vms(compute, "spare", status="TERMINATED")
    [warning] = plan(compute, [*pair, "spare"], ready_port=guests.port)["warnings"]
    assert all(part in warning for part in ("replica (127.", "spare (not running)", "set peer_label"))


@pytest.mark.parametrize("fault", ["stops", "crashes"])
def test_peers_are_checked_again_just_before_the_stop(compute, pair, fault):
    guests = compute.serve_http()
    strike = {"stops": lambda: compute.other.stop("replica"), "crashes": lambda: compute.set_serving("replica", False)}
    compute.after_write(lambda request: strike[fault](), "instances.setMetadata")
    result = resize(compute, ["primary"], **PEERS, ready_http={"port": guests.port}, wait_timeout=1)
    assert "Of its peers, out of service: replica" in result["msg"]
    assert ("primary" in stops(compute), compute.metadata("primary")) == (False, {})


def test_peers_never_restart_together_and_others_fill_the_window(compute, pair):
    others = add_vms(compute, "cache-1", "cache-2", labels={"cluster": "cache"})
    compute.durations["start"] = 0.5
    succeeded(resize(compute, [*pair, *others], **PEERS, max_unavailable="100%"))
    assert [most_down_at_once(compute, names) for names in (pair, others, pair + others)] == [1, 1, 2]


def test_an_unready_peer_that_the_task_restarts_goes_first(compute, pair):
    guests = compute.serve_http()
    compute.set_serving("replica", False)
    [warning] = plan(compute, pair, **PEERS, ready_port=guests.port)["warnings"]
    assert warning.startswith("primary: These peers are not ready, so they restart before it does: replica (")
    succeeded(resize(compute, pair, **PEERS, ready_port=guests.port))
    assert stops(compute) == ["replica", "primary"]


def test_a_vm_without_the_label_is_warned_of(compute, pair):
    warning = plan(compute, pair, peer_label="clustre")["warnings"][-1]
    assert warning.endswith("It has no label clustre, so peer_label does not guard it. Did you mean cluster?")


def test_an_approval_covers_the_options_that_keep_a_restart_safe(compute, pair):
    compute.add_load_balancer("db", pair)
    guests = compute.serve_http()
    safe = PEERS | {"ready_http": {"port": guests.port}, "drain_load_balancers": True, "keep_external_ip": True}
    safe |= {"fallback_machine_types": ["e2-small"]}
    approval = plan(compute, pair, **safe)["approval"]
    succeeded(plan(compute, pair, **safe, expect_plan=approval))
    for left_out in safe:
        others = {option: value for option, value in safe.items() if option != left_out}
        assert f"{left_out} is not set" in plan(compute, pair, **others, expect_plan=approval)["msg"]


def test_a_bare_port_for_ready_http_is_named_and_shows_no_secret(play, compute):
    task = {"inplace.infra.gce_fleet": {"machines": ["a"], "ready_http": 8080, "access_token": compute.token}}
    run = play([task], env=compute.env())
    assert "ready_http cannot be a number. It takes these keys: port, path," in run.result["msg"]
    assert (compute.token in str(run.result), compute.requests) == (False, [])
