"""KubeArmor under its operator: the stand-in, or the real one. See tests/sandbox/kubearmor_operator.py."""

import json

import pytest

from tests.integration.tolerations.support import A, B, C, has_key, keys, pod_spec
from tests.sandbox.cluster import daemon_set, deployment
from tests.sandbox.kubearmor import (
    AGENTS,
    CONFIG,
    CONTROLLER,
    GROUP,
    KIND,
    OF_AGENT,
    OF_CONTROLLER,
    OF_INIT,
    OF_RELAY,
    RELAY,
    SECURITYFS,
    TLS_SECRETS,
    definition,
    install,
)
from tests.sandbox.kubearmor_operator import deployed
from tests.sandbox.tasks import notes, only, statuses, succeeded

PLAYBOOK = "inplace.infra.update_kubearmor_tolerations"
POOL = {"pool": "infra"}
RESETS_TOLERATIONS = (1, 7, 2)
pytestmark = pytest.mark.timeout(900)  # The real operator's loop takes its time.
SECTIONS = {CONTROLLER: [OF_CONTROLLER], RELAY: [OF_RELAY], AGENTS: [OF_AGENT, OF_INIT]}


@pytest.fixture(autouse=True)
def _node(cluster):
    cluster.add_node("one", labels=POOL)


def entry(component, source=(), **options):
    """An entry of `workloads`, as the role makes it."""
    sections = SECTIONS[component]
    place = {
        "api_version": f"{GROUP}/v1",
        "kind": KIND,
        "path": [f"spec.{section}.tolerations" for section in sections],
        "fallback_path": "spec.globalTolerations",
        "optional": True,
    }
    if options.keys() & {"node_selector", "remove_node_selector"}:
        place["node_selector_path"] = f"spec.{sections[0]}.nodeSelector"
    selection = {"kind": "ds", "label_selectors": AGENTS} if component == AGENTS else {"name": component}
    return selection | {"source": place | dict(source), "allow_downtime": True} | options


def change(task, operator, *entries, **options):
    """The real operator gets the default times. The stand-in's loop comes round whenever the task watches for it."""
    if operator.is_real:
        return task(workloads=list(entries), **options)
    quick = [each | {"source": {"settle_time": 1} | each["source"]} for each in entries]
    return task(workloads=quick, progress=lambda line: "watching its operator" in line and operator.loop(), **options)


def agent(cluster):
    (daemon_set,) = cluster.list("DaemonSet", AGENTS)
    return daemon_set["metadata"]["name"], "DaemonSet"


def tolerated(cluster):
    return [keys(cluster, CONTROLLER), keys(cluster, RELAY), keys(cluster, *agent(cluster))]


def specs(cluster):
    return [pod_spec(cluster, CONTROLLER), pod_spec(cluster, RELAY), pod_spec(cluster, *agent(cluster))]


def arguments(cluster, *workload):
    return " ".join(pod_spec(cluster, *workload)["containers"][0]["args"])


def certificates(cluster):
    return {cluster.get("Secret", name)["data"]["tls.crt"] for name in TLS_SECRETS}


def surprises(result):
    return [warning for warning in result["warnings"] if "has also changed" in warning]


def test_the_playbook_places_every_component_for_good_and_undo_takes_that_back(cluster, play, tmp_path):
    with deployed(cluster, {"globalTolerations": [A]}) as operator:
        answers = {"kubearmor_namespace": cluster.namespace, "inplace_report": str(record := tmp_path / "run.json")}
        answers |= {f"{part}_node_selector": "pool=infra" for part in ("controller", "relay", "agent")}
        answers |= {"controller_tolerations": "c", "agent_tolerations": "c"}
        answers |= {} if operator.is_real else {"settle_time": "0"}
        play(PLAYBOOK, env=cluster.env(), extra_vars=answers).succeeded()
        result = json.loads(record.read_text())["result"]
        assert list(statuses(result).values()) == ["updated"] * 3
        assert "each toleration will be on the pods twice" in notes(result)
        assert "will drop -lsm=bpf,apparmor,selinux, which is what the agent does anyway" in notes(result)
        assert "may drop:" not in notes(result)
        assert "certificate" not in notes(result)
        assert not surprises(result["run"])
        for passing_time in (operator.run_a_minute, operator.restart):
            passing_time()
            assert tolerated(cluster) == ["ac", "a", "acac"]
            assert [spec["nodeSelector"]["pool"] for spec in specs(cluster)] == ["infra"] * 3

        play("inplace.infra.undo", env=cluster.env(), extra_vars={"undo_record": str(record)}).succeeded()
        operator.loop()
        assert tolerated(cluster) == ["a", "a", "a"]
        assert not any("pool" in spec["nodeSelector"] for spec in specs(cluster))


@pytest.mark.parametrize("version", [(1, 7, 4), (1, 7, 1)])
def test_a_change_outlasts_the_loop_under_annotate_existing(cluster, task, version):
    with deployed(cluster, {"globalTolerations": [A]}, annotate_existing=True, version=version) as operator:
        if operator.version != version:
            pytest.skip("The real operator is of another release.")
        resets = version >= RESETS_TOLERATIONS
        preview = succeeded(task(workloads=[entry(CONTROLLER, tolerations=[B])], check=True, user="viewer"))
        assert "will drop -annotateExisting=true until its loop comes round" in notes(preview)
        assert ("will put its old tolerations back once" in notes(preview)) == resets
        result = succeeded(change(task, operator, entry(CONTROLLER, tolerations=[B])))
        assert (result["plan_id"], only(result)["status"]) == (preview["plan_id"], "updated")
        assert ("was set there directly" in str(result["warnings"])) == resets

        # The list from its start-up has neither the earlier change nor this one.
        succeeded(change(task, operator, entry(CONTROLLER, tolerations=[C])))
        operator.run_a_minute()
        assert sorted(keys(cluster, CONTROLLER)) == list("abc")
        assert "-annotateExisting=true" in arguments(cluster, CONTROLLER)
        assert "inplace.infra" not in str(cluster.get("Deployment", CONTROLLER))

        operator.restart()
        assert keys(cluster, CONTROLLER) == ("" if resets else "abc")
        assert ("may drop the tolerations whenever it restarts" in notes(preview)) == resets
        succeeded(change(task, operator, entry(CONTROLLER, tolerations=[A, B, C])))
        operator.loop()
        assert keys(cluster, CONTROLLER) == "abc"


def test_a_restart_before_the_nodes_have_answered_is_warned_of_and_mended_by_another_run(cluster, task):
    with deployed(cluster, {}) as operator:
        resets = operator.version >= RESETS_TOLERATIONS
        result = succeeded(change(task, operator, entry(CONTROLLER, tolerations=[C])))
        assert ("whenever it restarts" in str(result["warnings"])) == resets
        operator.restart(nodes_answer_late=True)
        assert keys(cluster, CONTROLLER) == ("" if resets else "c")
        assert succeeded(change(task, operator, entry(CONTROLLER, tolerations=[C])))["changed"] == resets
        operator.loop()
        assert keys(cluster, CONTROLLER) == "c"


@pytest.mark.parametrize("version", [(1, 7, 4), (1, 7, 1)], ids=str)
@pytest.mark.parametrize(
    "install_with",
    [{}, {"securityfs": False}, {"securityfs": False, "annotate_existing": True}],
    ids=["securityfs", "plain", "annotateExisting"],
)
def test_without_consent_to_a_loss_all_that_is_updated_outlasts_the_worst_restart(cluster, task, version, install_with):
    with deployed(cluster, {}, version=version, **install_with) as operator:
        if operator.version != version:
            pytest.skip("The real operator is of another release.")
        is_at_risk = version >= RESETS_TOLERATIONS and install_with != {"securityfs": False}
        strict = [entry(each, {"allow_loss_at_restart": False}, tolerations=[C]) for each in SECTIONS]
        result = change(task, operator, *strict, skip_refused=True)
        assert statuses(result)[CONTROLLER] == ("skipped" if is_at_risk else "updated")
        assert ("set allow_loss_at_restart: true" in str(result["warnings"])) == is_at_risk
        for passing_time in (operator.loop, lambda: operator.restart(nodes_answer_late=True)):
            passing_time()
            assert tolerated(cluster) == ["" if is_at_risk else "c", "c", "cc"]


def test_the_playbook_refuses_a_change_that_a_restart_could_take_back_if_told_to(cluster, play):
    with deployed(cluster, {}) as operator:
        if operator.version < RESETS_TOLERATIONS:
            pytest.skip("This release keeps the controller's tolerations.")
        answers = {"kubearmor_namespace": cluster.namespace, "controller_tolerations": "c", "relay_tolerations": "c"}
        run = play(PLAYBOOK, env=cluster.env(), extra_vars=answers | {"allow_loss_at_restart": "no"})
        assert (run.rc, cluster.writes("admin")) == (2, [])
        assert "To accept that, set allow_loss_at_restart: true" in run.output


def test_the_role_refuses_a_selector_that_puts_tolerations_at_risk_and_names_its_own_variable(cluster, play):
    with deployed(cluster, {"globalTolerations": [A]}) as operator:
        if operator.version < RESETS_TOLERATIONS:
            pytest.skip("This release keeps the controller's tolerations.")
        variables = {
            "kubearmor_tolerations_namespace": cluster.namespace,
            "kubearmor_tolerations_controller_node_selector": POOL,
            "kubearmor_tolerations_allow_loss_at_restart": False,
        }
        role = {"ansible.builtin.include_role": {"name": "inplace.infra.kubearmor_tolerations"}, "vars": variables}
        run = play([role], env=cluster.env())
        assert (run.rc, cluster.writes("admin")) == (2, [])
        assert "To accept that, set kubearmor_tolerations_allow_loss_at_restart: true" in run.output


@pytest.mark.parametrize(("fields", "is_at_risk"), [((), True), (("tolerations",), False)])
def test_one_section_that_is_read_late_costs_the_agents_only_tolerations_set_directly(
    cluster, task, fields, is_at_risk
):
    cluster.install_crd(definition(fields))
    cluster.create(deployment("kubearmor-operator", 0))
    spec = {OF_AGENT: {"image": "example.invalid/a:1"}}
    cluster.create({"apiVersion": f"{GROUP}/v1", "kind": KIND, "metadata": {"name": CONFIG}, "spec": spec})
    init = [{"name": "init", "image": "kubearmor/kubearmor-init:stable"}]
    cluster.create(daemon_set("kubearmor-bpf", labels={"kubearmor-app": "kubearmor"}, initContainers=init))
    preview = succeeded(task(workloads=[entry(AGENTS, tolerations=[C])], check=True))
    assert ("whenever it restarts" in notes(preview)) == is_at_risk


def test_the_source_is_written_only_once_the_deployment_controller_has_answered_the_marker(cluster, task, front):
    """Its answer is a write, which would conflict with the operator's. The operator does not try again."""
    stale_reads = []

    def is_early_read(request):
        is_read = request.method == "GET" and request.path.partition("?")[0].endswith(f"/deployments/{RELAY}")
        return is_read and front.landed(RELAY) and not front.landed(CONFIG) and len(stale_reads) < 3

    def not_yet_answered(request):
        status, body = request.forward()
        stale_reads.append(request)
        return status, json.dumps(json.loads(body) | {"status": {"observedGeneration": 0}}).encode()

    with deployed(cluster, {}) as operator:
        front.when(is_early_read, not_yet_answered)
        result = succeeded(change(task, operator, entry(RELAY, tolerations=[C]), host=front.host))
        assert (len(stale_reads), keys(cluster, RELAY)) == (3, "c")
        assert "set there directly" not in str(result.get("warnings"))


def test_a_rollback_outlasts_the_loop_too(cluster, task):
    with deployed(cluster, {"globalTolerations": [A]}, annotate_existing=True) as operator:
        succeeded(change(task, operator, entry(CONTROLLER, tolerations=[B])))
        cluster.patch("Deployment", CONTROLLER, {"spec": {"progressDeadlineSeconds": 2}})
        cluster.never_ready(has_key("c"))
        result = change(task, operator, entry(CONTROLLER, tolerations=[C]))
        assert only(result)["status"] == "rolled_back", result["msg"]
        operator.loop()
        assert keys(cluster, CONTROLLER) == "ab"


def test_what_else_the_operator_changes_is_in_the_preview(cluster, task):
    config = {"tls": {"enable": True}, OF_CONTROLLER: {"imagePullSecrets": [{"name": "registry"}]}}
    with deployed(cluster, config, oci_hooks=True, lsm="apparmor,bpf") as operator:
        by_hand = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.invalid/r:1"}]
        cluster.patch("Deployment", RELAY, by_hand)
        operator.wait_for_pods()  # During a rollout, the real operator's write would likely meet a conflict.
        strict = [entry(each, {"allow_other_changes": False}, tolerations=[C]) for each in (RELAY, AGENTS)]
        assert set(statuses(task(workloads=strict)).values()) == {"refused"}
        pinning = task.placement(workloads=[entry(RELAY, node_selector=POOL)])
        assert "drops and restores -tlsEnabled=true without end" in pinning["msg"]
        assert cluster.writes("admin") == []

        entries = [entry(each, tolerations=[C]) for each in (RELAY, AGENTS)]
        said = " ".join(succeeded(task(workloads=entries, check=True, user="viewer"))["warnings"])
        assert "will drop -useOCIHooks=true and -lsm=apparmor,bpf for good" in said
        assert "will drop -tlsEnabled=true until its loop comes round" in said
        assert "set the image kubearmor/kubearmor-relay-server:latest" in said
        assert "drop the pull secret registry" in said
        assert "will make a new certificate authority" in said
        assert all(name in said for name in TLS_SECRETS)
        earlier = certificates(cluster)
        result = succeeded(change(task, operator, *entries))
        assert not surprises(result)
        afterwards = notes(result, RELAY).partition("has also changed in")[2]
        assert all(field in afterwards for field in ("image of", "imagePullSecrets")), result["warnings"]
        assert certificates(cluster).isdisjoint(earlier)
        assert arguments(cluster, *agent(cluster)) == "-gRPC=32767 -procfsMount=/host/procfs -tlsEnabled=true"
        assert "imagePullSecrets" not in pod_spec(cluster, RELAY)
        for passing_time in (operator.run_a_minute, operator.restart):
            passing_time()
            assert tolerated(cluster) == ["", "c", "cc"]
            assert all("-tlsEnabled=true" in arguments(cluster, *each) for each in ([RELAY], agent(cluster)))


def test_the_advice_to_name_the_arguments_keeps_them_and_lets_a_node_selector_come_and_go(cluster, task):
    with deployed(cluster, {"tls": {"enable": True}}, oci_hooks=True, annotate_existing=True) as operator:
        advised = {OF_AGENT: ["-tlsEnabled=true", "-useOCIHooks=true"], OF_CONTROLLER: ["-annotateExisting=true"]}
        cluster.patch(KIND, CONFIG, {"spec": {section: {"args": each} for section, each in advised.items()}})
        operator.loop()
        for edit, is_pinned in (({"node_selector": POOL}, True), ({"remove_node_selector": ["pool"]}, False)):
            strict = {"allow_other_changes": False}
            entries = [entry(each, strict, tolerations=[C], **edit) for each in (CONTROLLER, AGENTS)]
            result = succeeded(change(task.placement, operator, *entries))
            assert "reset the placement" not in str(result["warnings"])
            assert "may make a new certificate authority" in notes(result, agent(cluster)[0])
            assert "certificate" not in notes(result, CONTROLLER)
            assert ["pool" in spec["nodeSelector"] for spec in specs(cluster)] == [is_pinned, False, is_pinned]
        settled = specs(cluster)
        operator.run_a_minute()
        assert specs(cluster) == settled
        assert "-tlsEnabled=true -useOCIHooks=true" in arguments(cluster, *agent(cluster))
        assert tolerated(cluster) == ["c", "", "cc"]


def test_a_node_selector_that_costs_the_controller_its_tolerations_is_put_back(cluster, task):
    with deployed(cluster, {}, securityfs=False) as operator:
        succeeded(change(task, operator, entry(CONTROLLER, tolerations=[C])))
        result = change(task.placement, operator, entry(CONTROLLER, {"timeout": 1}, node_selector=POOL))
        resets = operator.version >= RESETS_TOLERATIONS
        assert only(result)["status"] == ("failed" if resets else "updated")
        assert (f"unless some node has the label {SECURITYFS}=yes" in notes(result)) == resets
        assert ("twice, so it would not last" in result.get("msg", "")) == resets
        operator.run_a_minute()
        assert pod_spec(cluster, CONTROLLER).get("nodeSelector") == (None if resets else POOL)
        assert keys(cluster, CONTROLLER) == "c"


@pytest.mark.parametrize("fields", [(), ("tolerations",)])
def test_a_field_that_an_old_definition_lacks_is_set_on_the_workload(cluster, task, fields):
    cluster.install_crd(definition(fields))
    install(cluster)
    cluster.wait_ready(RELAY, 1)
    relay = entry(RELAY, {"timeout": 0}, tolerations=[C], node_selector=POOL)
    preview = succeeded(task.placement(workloads=[relay], check=True, user="viewer"))
    lacking = f"spec.{OF_RELAY}.tolerations and " * (not fields) + f"spec.{OF_RELAY}.nodeSelector"
    assert f"definition of {KIND} has no {lacking}, so the workload is set directly" in notes(preview)
    required = entry(RELAY, {"optional": False}, node_selector=POOL)
    assert "set source.optional" in task.placement(workloads=[required])["msg"]

    assert succeeded(task.placement(workloads=[relay]))["plan_id"] == preview["plan_id"]
    assert (keys(cluster, RELAY), pod_spec(cluster, RELAY)["nodeSelector"]) == ("c", POOL)
    assert cluster.get(KIND, CONFIG)["spec"] == ({OF_RELAY: {"tolerations": [C]}} if fields else {})
    assert not task.placement(workloads=[relay])["changed"]


def test_the_values_of_the_chart_without_an_operator_are_not_advised(cluster, task):
    release = {"meta.helm.sh/release-name": "kubearmor"}
    cluster.create(deployment(CONTROLLER, 0, labels={"kubearmor-app": CONTROLLER}, annotations=release))
    said = notes(succeeded(task(workloads=[entry(CONTROLLER, tolerations=[C])], check=True)))
    assert "Leave the tolerations out of its values" in said
    assert "To make it last" not in said


def test_the_role_sets_and_removes_a_node_selector_alone(cluster, play):
    install(cluster, config=None, extra=[A])
    answers = {"kubearmor_namespace": cluster.namespace, "relay_node_selector": " pool = infra "}
    for state, selector in (("exact", POOL), ("absent", None)):
        play(PLAYBOOK, env=cluster.env(), extra_vars=answers | {"tolerations_state": state}).succeeded()
        assert (pod_spec(cluster, RELAY).get("nodeSelector"), keys(cluster, RELAY)) == (selector, "a")
