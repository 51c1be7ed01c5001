"""The playbooks in examples/, run as their comments say. The two with tasks of their own are tested in serving/."""

import json

from tests.integration.drain.support import leftovers
from tests.integration.manual.pages import check_example
from tests.integration.serving.support import external_ip, most_down_at_once, stops
from tests.integration.tolerations.support import nodes_of, pod_spec, tolerations
from tests.sandbox import kops, scenes
from tests.sandbox.environment import ROOT
from tests.sandbox.gce_tasks import machine_type
from tests.sandbox.kubearmor import AGENTS, CONTROLLER

WEB = ["web-1", "web-2", "web-3"]


def taints(cluster, node):
    return [taint["key"] for taint in cluster.get("Node", node)["spec"].get("taints", [])]


def tolerated(cluster, name, kind="Deployment", namespace=None):
    return [entry["key"] for entry in tolerations(cluster, name, kind, namespace) or []]


def test_rightsizing(stage, compute, tmp_path):
    run = stage(scenes.rightsizing)
    quickly = {"ready_delay": 0}
    preview = run(check=True, inplace_report="plan.html", **quickly)
    check_example("docs/rightsizing.md", tmp_path, preview)
    approved = quickly | {"inplace_approval": preview.stats["inplace_approval"]}

    run(max_targets=2, inplace_report="night1.json", **approved).succeeded()
    assert sorted(stops(compute)) == WEB[:2]
    run(deadline="2h", inplace_report="night2.json", **approved).succeeded()

    assert sorted(stops(compute)) == ["db-1", *WEB]
    assert [machine_type(compute, name) for name in [*WEB, "db-1"]] == ["e2-standard-2"] * 3 + ["n2-highmem-4"]
    assert "db-1" in (tmp_path / "plan.html").read_text()
    assert len(json.loads((tmp_path / "night2.json").read_text())["result"]["undo"]) == 2


def test_web_servers(stage, compute, tmp_path):
    run = stage(scenes.web_servers)
    addresses = [external_ip(compute, name) for name in WEB]
    check_example("docs/serving.md", tmp_path, run(check=True))

    run().succeeded()

    assert {machine_type(compute, name) for name in WEB} == {"n2-standard-4"}
    assert (compute.stops_in_traffic, most_down_at_once(compute, WEB)) == ([], 1)
    assert sorted(compute.routed_to("web")) == WEB
    assert ([external_ip(compute, name) for name in WEB], compute.addresses()) == (addresses, [])


def test_security_baseline(stage, compute, tmp_path):
    run = stage(scenes.security_baseline)
    bastion = compute.instance("bastion")
    nightly = {"check": True, "inplace_fail_on_change": True, "inplace_report": "drift.html"}

    drifted = run(**nightly)
    assert (drifted.rc, compute.writes) == (2, [])
    assert "Found 1 target not as asked" in drifted.output
    assert "app-1" in (tmp_path / "drift.html").read_text()

    run().succeeded()
    app = compute.instance("app-1")
    assert (app["deletionProtection"], app["networkInterfaces"][0].get("accessConfigs", [])) == (True, [])
    assert compute.metadata("app-1") == {"serial-port-enable": "false"}
    assert (stops(compute), compute.instance("bastion")) == ([], bastion)
    assert "is a YAML boolean" not in run(**nightly).succeeded().output


def test_kops_resize(stage, compute, cluster, tmp_path):
    run = stage(scenes.kops_resize)
    before = [vm["id"] for vm in compute.instances()]
    check_example("docs/kops.md", tmp_path, run(check=True))

    run().succeeded()

    assert [(vm["id"], machine_type(compute, vm["name"])) for vm in compute.instances()] == [
        (same, "e2-standard-4") for same in before
    ]
    assert (kops.needing_update(compute), leftovers(cluster)) == ([], [])


def test_dedicate_pool(stage, cluster, tmp_path):
    run = stage(scenes.dedicate_pool)
    check_example("docs/node-pools.md", tmp_path, run(check=True))

    run().succeeded()

    assert taints(cluster, "edge-1") == ["dedicated"]
    assert [set(nodes_of(cluster, app)) for app in ("ingress", "cart", "logs")] == [
        {"edge-1"},
        {"general-1"},
        {"edge-1", "general-1"},
    ]


def test_rename_taint_key(stage, cluster):
    run = stage(scenes.rename_taint_key)

    def keys():
        return taints(cluster, "spot-1"), tolerated(cluster, "batch"), tolerated(cluster, "logs", "DaemonSet")

    for variables, wanted in [({}, ["spot", "example.com/spot"]), ({"remove_old": True}, ["example.com/spot"])]:
        run(check=True, **variables).succeeded()
        run(**variables).succeeded()
        assert keys() == (wanted,) * 3
    assert (tolerated(cluster, "web"), set(nodes_of(cluster, "batch"))) == ([], {"spot-1"})
    assert not any(result["changed"] for result in run(remove_old=True).succeeded().results)


def test_five_clusters(stage, cluster, tmp_path):
    run = stage(scenes.five_clusters)
    names = ["staging", "prod-asia", "prod-eu", "prod-us-east", "prod-us-west"]

    def changed():
        return [name for name in names if tolerated(cluster, "ingress", namespace=name) == ["dedicated"]]

    missing = run("-i", "inventory.yml")
    (tmp_path / "approval.txt").write_text(" \n")
    for refused in (missing, run("-i", "inventory.yml")):
        assert ("approval.txt is empty or missing" in refused.result["msg"], changed()) == (True, [])
    (tmp_path / "approval.txt").unlink()

    run("-i", "inventory.yml", check=True).succeeded()
    replaced = cluster.get("Deployment", "ingress", "prod-us-west")
    cluster.delete("Deployment", "ingress", "prod-us-west")
    cluster.create(replaced | {"metadata": {"name": "ingress"}}, "prod-us-west")

    done = run("-i", "inventory.yml")

    assert (done.rc, changed()) == (2, names[:4])
    assert "It is not in the approved plan" in done.output


def test_kubearmor(stage, cluster, tmp_path):
    run = stage(scenes.kubearmor)
    check_example("docs/kubearmor.md", tmp_path, run(check=True))

    run(kubearmor_tolerations_settle_time=0).succeeded()

    (agents,) = cluster.list("DaemonSet", AGENTS)
    assert pod_spec(cluster, CONTROLLER)["nodeSelector"]["pool"] == "infra"
    assert (tolerated(cluster, CONTROLLER), agents["status"]["numberAvailable"]) == (["dedicated"], 2)


def test_every_example_is_tested_and_listed():
    folders = {path.name for path in (ROOT / "examples").iterdir() if path.is_dir()}
    assert folders == scenes.EXAMPLES.keys() | {"database_pair", "snapshot_first"}
    assert [name for name in scenes.EXAMPLES if f"test_{name}" not in globals()] == []
    assert [name for name in folders if f"]({name}/" not in (ROOT / "examples/README.md").read_text()] == []
