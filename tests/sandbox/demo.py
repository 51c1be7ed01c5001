"""`make demo` previews, applies and repeats demo.yml on the sandbox. `make sandbox` opens a shell there instead."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.sandbox import scenes
from tests.sandbox.aks import RESOURCE_GROUP, AksSimulator
from tests.sandbox.cluster import ControlPlane, deployment
from tests.sandbox.compute import ComputeSimulator
from tests.sandbox.environment import ROOT, scrubbed
from tests.sandbox.stage import staged

PLAYBOOK = "tests/sandbox/demo.yml"
NAMESPACE = "shop"
CONTROLLER = "shop-controller"
SERVERS = {"compute": ComputeSimulator, "cluster": ControlPlane, "aks": AksSimulator}

CONTENTS = f"""\
  GCE (simulated)    project shop, zone us-central1-a: the running VMs web-1, web-2 and web-3
  Kubernetes (real)  namespace {NAMESPACE}: the Deployments {CONTROLLER}, ingress and cart, and the DaemonSet logs;
                     namespace kube-system: the Deployments coredns and metrics-server;
                     the Nodes general-1, edge-1 and infra-1 (tainted)
  AKS (simulated)    resource group {RESOURCE_GROUP}: the kubenet cluster shop"""

THINGS_TO_TRY = f"""\
  ansible-playbook {PLAYBOOK} --check --diff
  ansible-playbook inplace.infra.update_machines --check -e machines=web-1,web-2 -e labels=env=prod
  ansible-playbook inplace.infra.update_tolerations --check -e workload_namespace={NAMESPACE} \\
      -e workloads={CONTROLLER} -e tolerations=dedicated=infra:NoSchedule"""


@dataclass
class Sandbox:
    compute: ComputeSimulator
    cluster: ControlPlane
    aks: AksSimulator
    home: str

    def env(self, read_only=False):
        kubernetes = self.cluster.env("viewer" if read_only else "admin")
        return in_terminal(self.home, self.compute.env(read_only) | kubernetes | self.aks.env(read_only))

    def writes(self):
        return len(self.compute.writes) + len(self.cluster.writes())

    def describe(self):
        vm = self.compute.instance("web-1")
        pod = self.cluster.get("Deployment", CONTROLLER, namespace=NAMESPACE)["spec"]["template"]["spec"]
        labels = ",".join(f"{key}={value}" for key, value in sorted(vm["labels"].items()))
        print(f"  web-1 (id {vm['id']}): {vm['machineType'].rpartition('/')[2]}, {vm['status']}, {labels}")
        print(f"  {CONTROLLER} tolerates: {', '.join(toleration['key'] for toleration in pod['tolerations'])}")
        on_edge = (each for each in self.cluster.list("Pod") if each["spec"].get("nodeName") == "edge-1")
        apps = {each["metadata"]["labels"]["app"] for each in on_edge if "deletionTimestamp" not in each["metadata"]}
        print(f"  edge-1 runs: {', '.join(sorted(apps))}")


def in_terminal(home, sign_in):
    return scrubbed(home, sign_in | {name: os.environ.get(name) for name in ("TERM", "NO_COLOR")})


def populate(cluster):
    cluster.add_node("general-1")
    cluster.add_node("infra-1", labels={"pool": "infra"}, taints=["dedicated=infra:NoSchedule"])
    scenes.enter_namespace(cluster, "kube-system")
    scenes.run_workloads(cluster, deployment("coredns", 2), deployment("metrics-server", 2))
    scenes.enter_namespace(cluster, NAMESPACE)
    critical = {"key": "CriticalAddonsOnly", "operator": "Exists"}
    scenes.run_workloads(cluster, deployment(CONTROLLER, 2, tolerations=[critical]))
    scenes.add_edge_pool(cluster)


@contextmanager
def sandbox():
    with (
        ComputeSimulator() as compute,
        ControlPlane() as cluster,
        AksSimulator() as aks,
        tempfile.TemporaryDirectory() as home,
    ):
        scenes.web_tier(compute)
        populate(cluster)
        aks.add_cluster("shop")
        yield Sandbox(compute, cluster, aks, home)


def step(box, title, *flags, should_write):
    command = ["ansible-playbook", PLAYBOOK, *flags]
    print(f"\n=== {title}\n\n$ {' '.join(command)}", flush=True)
    before = box.writes()
    env = box.env(read_only="--check" in flags)
    done = subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, check=False)
    written = box.writes() - before
    print(f"The servers logged {written} writes, and now hold:")
    box.describe()
    if done.returncode or bool(written) != should_write:
        sys.exit("That is not what should have happened, so the demo stops here.")


def open_shell(folder, env, advice):
    print(f"\nThis shell is signed in to the sandbox, and has none of your own credentials.\n\n{advice}\n")
    print("Type exit to stop the sandbox.", flush=True)
    subprocess.run(["bash", "--norc"], cwd=folder, env=env | {"PS1": "sandbox$ "}, check=False)


def open_example(name):
    print(f"Starting a sandbox on loopback, with a copy of examples/{name}. Nothing here reaches a cloud.", flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sign_in = stack.enter_context(
            staged(scenes.EXAMPLES[name], folder, lambda server: stack.enter_context(SERVERS[server]()))
        )
        comment = [line for line in (folder / "playbook.yml").read_text().splitlines() if line.startswith("#")]
        open_shell(folder, in_terminal(folder, sign_in()), "\n".join(line[2:] for line in comment))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shell", action="store_true", help="keep the sandbox up until a shell exits")
    parser.add_argument("--example", help="open that shell in a copy of this example")
    options = parser.parse_args()
    if options.example and options.example not in scenes.EXAMPLES:
        parser.error(f"Only these examples have a shell (see examples/README.md): {', '.join(scenes.EXAMPLES)}.")
    if options.example:
        open_example(options.example)
        return
    print(f"Starting a sandbox on loopback. Nothing here reaches a cloud.\n\n{CONTENTS}", flush=True)
    with sandbox() as box:
        if options.shell:
            open_shell(ROOT, box.env() | {"KUBECONFIG": box.cluster.kubeconfig()}, THINGS_TO_TRY)
            return
        step(box, "1. Preview, with read-only credentials", "--check", "--diff", should_write=False)
        step(box, "2. Apply", should_write=True)
        step(box, "3. Run it again: nothing is left to change", "--diff", should_write=False)
    print("\nThe sandbox has stopped. To try your own playbooks on it: make sandbox")


if __name__ == "__main__":
    main()
