"""A small likeness of a KubeArmor install, and a stand-in for its operator.

    install(cluster)      bare workloads, and a KubeArmorConfig unless `config=None`. No operator runs
    StandIn               does what releases 1.7.1 and 1.7.4 were seen to do. kubearmor_operator.py starts it

The operator has two writers, which disagree:

- Its handler follows the KubeArmorConfig, one field of a section at a time. It sets the workload from what it
  remembers, so whatever was added when the workload was created is lost.
- Its loop restores TLS, with new certificates. It resets the controller to what it was at start-up if the arguments or
  the node selector look wrong to it. The real loop comes round by the clock. This one does when a test calls `loop`.

Two things are a matter of chance with the real one, and never happen here. Its handler loses a write that meets a
conflict, and its loop also makes new certificates if it comes round during a rollout.
"""

import contextlib
import copy
import threading
import uuid

from .cluster import ApiError, crd, daemon_set, deployment

GROUP = "operator.kubearmor.com"
KIND = "KubeArmorConfig"
CONFIG = "default"
CONTROLLER, RELAY = "kubearmor-controller", "kubearmor-relay"
OF_CONTROLLER, OF_RELAY = "kubearmorControllerImage", "kubearmorRelayImage"
OF_AGENT, OF_INIT = "kubearmorImage", "kubearmorInitImage"
AGENTS = "kubearmor-app=kubearmor"
SECURITYFS = "kubearmor.io/securityfs"
TLS_SECRETS = ("kubearmor-ca", "kubearmor-client-certs", "kubearmor-relay-server-certs")
LSM_ORDER = "bpf,apparmor,selinux"
# Each workload, and the section of the KubeArmorConfig that it follows.
COMPONENTS = {
    ("Deployment", CONTROLLER): OF_CONTROLLER,
    ("Deployment", RELAY): OF_RELAY,
    ("DaemonSet", "kubearmor-apparmor"): OF_AGENT,
    ("DaemonSet", "kubearmor-bpf"): OF_AGENT,
}
_IMAGES = {
    OF_AGENT: "docker.io/kubearmor/kubearmor:stable",
    OF_INIT: "docker.io/kubearmor/kubearmor-init:stable",
    OF_RELAY: "docker.io/kubearmor/kubearmor-relay-server:latest",
    OF_CONTROLLER: "docker.io/kubearmor/kubearmor-controller:latest",
}
_ARGUMENTS = {
    OF_AGENT: ["-gRPC=32767", "-procfsMount=/host/procfs", "-tlsEnabled=false"],
    OF_INIT: [],
    OF_RELAY: ["-tlsEnabled=false"],
    OF_CONTROLLER: ["--leader-elect", "--health-probe-bind-address=:8081", "--annotateExisting=false"],
}
_DELETED = "-"


def definition(fields=("tolerations", "nodeSelector")):
    """Releases before 1.5.0 have neither of these `fields`, and those before 1.6.4 only the first."""
    maps = {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    text = {"type": "string"}
    placing = {"tolerations": maps, "nodeSelector": {"type": "object", "additionalProperties": text}}
    placing = {name: placing[name] for name in fields}
    section = _object(image=text, args={"type": "array", "items": text}, imagePullSecrets=maps, **placing)
    shared = {f"global{name[0].upper()}{name[1:]}": schema for name, schema in placing.items()}
    spec = _object(**dict.fromkeys(_IMAGES, section), **shared, tls=_object(enable={"type": "boolean"}))
    manifest = crd(GROUP, KIND, schema=_object(spec=spec, status=_object(phase=text, message=text)))
    manifest["spec"]["versions"][0]["subresources"] = {"status": {}}
    return manifest


def _object(**properties):
    return {"type": "object", "properties": properties}


def wanted(spec, section):
    return spec.get(section, {}).get("tolerations") or spec.get("globalTolerations") or []


def install(cluster, config=(), extra=()):
    """`config` is the KubeArmorConfig's spec. Each workload starts with what that gives it, and then `extra`."""
    spec = dict(config or {})
    if config is not None:
        if KIND not in cluster.kinds:
            cluster.install_crd(definition())
        cluster.create({"apiVersion": f"{GROUP}/v1", "kind": KIND, "metadata": {"name": CONFIG}, "spec": spec})
    for (kind, name), section in COMPONENTS.items():
        build, app = (deployment, name) if kind == "Deployment" else (daemon_set, "kubearmor")
        cluster.create(build(name, labels={"kubearmor-app": app}, tolerations=[*wanted(spec, section), *extra]))
    for kind, name in COMPONENTS:  # A task warns of a pod that it finds still starting.
        cluster.wait_started(kind, name)


class StandIn:
    """The nodes must all be alike, so there is one DaemonSet. `node_labels` is what the operator finds out of them."""

    def __init__(self, cluster, *, version, node_labels, annotate_existing, lsm):
        self._cluster, self._node_labels = cluster, node_labels
        self._annotate_existing, self._lsm = annotate_existing, lsm
        self._resets_tolerations = version >= (1, 7, 2)
        self._lock = threading.RLock()

    def start(self, nodes_answer_late=False):
        self._known = {name: {"image": _IMAGES[name], "args": _ARGUMENTS[name], "nodeSelector": {}} for name in _IMAGES}
        self._global = {}
        is_new = not self._cluster.find("Deployment", CONTROLLER)
        if is_new:  # After a restart it reads the KubeArmorConfig too late for this.
            while self._learn():
                pass
        controller = self._known[OF_CONTROLLER]
        annotating = ["annotateExisting=true"] * self._annotate_existing
        arguments = _merged(controller["args"], [*annotating, "webhook-port=9443"])
        self._at_start = {"image": controller["image"], "args": arguments}
        self._first_tolerations = self._tolerations(OF_CONTROLLER)
        if is_new:
            self._create()
            self._make_certificates()
        else:
            self._catch_up()
            if nodes_answer_late:
                self._reset_controller(has_securityfs=False)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def loop(self):
        """Let the handler catch up, and then go once through the loop."""
        with self._lock:
            self._catch_up()
            tls = self._tls()
            for section in (OF_RELAY, OF_AGENT):
                with self._editing(section) as pod:
                    (container,) = pod["containers"]
                    if tls not in container["args"]:
                        self._make_certificates()
                    container["args"] = [tls if "tlsEnabled" in each else each for each in container["args"]]
            self._reset_controller(self._node_labels[SECURITYFS] == "yes")

    def _catch_up(self):
        for _resync in range(3):
            self._handle()

    def _run(self):
        while not self._stopped.wait(0.2):
            with self._lock:
                self._handle()

    def _spec(self):
        return self._cluster.get(KIND, CONFIG)["spec"]

    def _tls(self):
        return f"-tlsEnabled={str(self._spec().get('tls', {}).get('enable', False)).lower()}"

    def _make_certificates(self):
        for name in TLS_SECRETS if self._tls().endswith("true") else ():
            content = {"stringData": {"tls.crt": uuid.uuid4().hex}}
            if self._cluster.find("Secret", name):
                self._cluster.patch("Secret", name, content)
            else:
                self._cluster.create({"kind": "Secret", "metadata": {"name": name}, **content})

    def _tolerations(self, section):
        return self._known[section].get("tolerations") or self._global.get("globalTolerations", [])

    def _selector(self, section, base):
        merged = base | self._global.get("globalNodeSelector", {}) | self._known[section]["nodeSelector"]
        return {key: value for key, value in merged.items() if value != _DELETED}

    def _create(self):
        def container(section, arguments, name="main"):
            image = {"image": self._known[section]["image"], "imagePullPolicy": "Always"}
            return [{"name": name, **image, "args": arguments}]

        def create(build, name, app, **pod):
            self._cluster.create(build(name, labels={"kubearmor-app": app}, **pod))

        hooks = ["--useOCIHooks", "true"] * (self._node_labels["kubearmor.io/oci-hooks"] == "yes")
        agent, relay = (_merged(self._known[section]["args"], [self._tls()]) for section in (OF_AGENT, OF_RELAY))
        linux = {"kubernetes.io/os": "linux"}
        create(
            daemon_set,
            "kubearmor-bpf",
            "kubearmor",
            containers=container(OF_AGENT, [*agent, *hooks, f"-lsm={self._lsm}"]),
            initContainers=container(OF_INIT, [], "init"),
            tolerations=self._tolerations(OF_INIT),
            nodeSelector=self._selector(OF_AGENT, linux | {"kubearmor.io/enforcer": "bpf"}),
        )
        # The relay starts out with what was meant for the controller.
        secrets = self._known[OF_CONTROLLER].get("imagePullSecrets", [])
        shared = {"tolerations": self._first_tolerations, "imagePullSecrets": secrets}
        selector = self._selector(OF_RELAY, linux)
        create(deployment, RELAY, RELAY, containers=container(OF_RELAY, relay), nodeSelector=selector, **shared)
        selector = self._controller_selector(self._node_labels[SECURITYFS] == "yes")
        containers = container(OF_CONTROLLER, self._at_start["args"], "manager")
        create(deployment, CONTROLLER, CONTROLLER, containers=containers, nodeSelector=selector, **shared)

    def _controller_selector(self, has_securityfs):
        return self._selector(OF_CONTROLLER, {SECURITYFS: "yes"} if has_securityfs else {})

    def _reset_controller(self, has_securityfs):
        with self._editing(OF_CONTROLLER) as pod:
            (container,) = pod["containers"]
            if has_securityfs != ("nodeSelector" in pod) or container["args"] != self._at_start["args"]:
                container.update(self._at_start)
                pod["nodeSelector"] = self._controller_selector(has_securityfs)
                if self._resets_tolerations:
                    pod["tolerations"] = self._first_tolerations

    def _learn(self):
        """The sections that differ from what it remembers. Of each it takes in only the first such field."""
        spec = self._spec()
        changed = {name for name, known in self._known.items() if _take_in_one_field(known, spec.get(name, {}))}
        for name in ("globalTolerations", "globalNodeSelector"):
            if spec.get(name) and spec[name] != self._global.get(name):
                self._global[name] = spec[name]
                return set(self._known)
        return changed

    def _handle(self):
        for section in {OF_AGENT if name == OF_INIT else name for name in self._learn()}:
            known = self._known[section]
            with self._editing(section) as pod:
                arguments = _merged(known["args"], ["webhook-port=9443"] * (section == OF_CONTROLLER))
                pod["containers"][0].update(image=known["image"], args=arguments)
                pod["tolerations"] = self._tolerations(section)
                pod["imagePullSecrets"] = known.get("imagePullSecrets", [])
                if section == OF_AGENT:
                    pod["initContainers"][0]["image"] = self._known[OF_INIT]["image"]
                    pod["tolerations"] = [*pod["tolerations"], *self._known[OF_INIT].get("tolerations", [])]
                if "nodeSelector" in pod:
                    pod["nodeSelector"] = self._selector(section, pod["nodeSelector"])

    @contextlib.contextmanager
    def _editing(self, section):
        """The pod spec of the section's workload. What is changed in it is written."""
        kind, name = [workload for workload, each in COMPONENTS.items() if each == section][-1]
        before = self._cluster.get(kind, name)["spec"]["template"]["spec"]
        yield (pod := copy.deepcopy(before))
        if pod != before:
            with contextlib.suppress(ApiError):  # The real one only logs it.
                patch = [{"op": "replace", "path": "/spec/template/spec", "value": pod}]
                self._cluster.patch(kind, name, patch, manager="operator")


def _take_in_one_field(known, section):
    selector = dict.fromkeys(known["nodeSelector"], _DELETED) | section.get("nodeSelector", {})
    fields = {
        "image": section.get("image", known["image"]),
        "args": _merged(known["args"], section.get("args")),
        "imagePullSecrets": section.get("imagePullSecrets", []),
        "tolerations": section.get("tolerations", []),
        "nodeSelector": selector,
    }
    for name, value in fields.items():
        if value != known.get(name, []):
            known[name] = value
            return True
    return _DELETED in selector.values()  # It never forgets a deleted key, and so finds it missing every time.


def _merged(arguments, more):
    """Once any are added, only those with a value are kept."""
    if not more:
        return arguments
    pairs = dict(each.lstrip("-").split("=", 1) for each in (*arguments, *more) if "=" in each)
    return sorted(f"-{key}={value}" for key, value in pairs.items())
