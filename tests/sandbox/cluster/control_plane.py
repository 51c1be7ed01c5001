"""The control plane as tests see it. The package's docstring lists what it offers."""

import base64
import contextlib
import itertools
import json
import re
import secrets
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from urllib3.exceptions import HTTPError

from . import audit
from .api import ALL, KINDS, Api, ApiError, Kind, wait_for
from .certificates import CERTIFIED_USER, write_certificates
from .kubelet import LEASES, Kubelet, is_ready
from .processes import Processes

STATIC_USERS = {"sandbox": "system:masters", "admin": "system:masters", "viewer": "viewers"}
MOST_ETCD_WRITES = 100  # In one transaction.
ACCOUNTS = "kube-public"
CRD = "CustomResourceDefinition"
# Owners come before what they would create again.
SWEPT_KINDS = (
    *("CronJob", "Job", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision"),
    *("PodDisruptionBudget", "Pod", "Secret", "Node", "RuntimeClass"),
    *("ResourceQuota", "LimitRange", "PersistentVolumeClaim", "PersistentVolume", "VolumeAttachment"),
)


class ControlPlane(Api):
    def __init__(self, with_extras=False):
        self._with_extras = with_extras
        self._serial = itertools.count(1)
        self._tokens = {user: secrets.token_hex(16) for user in STATIC_USERS}
        self._account_users = {}
        self._following = None
        self._boots = {}
        self._test_start = 0

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inplace-cluster-")))
            self._processes = Processes(self._folder, self._with_extras)
            stack.callback(self._processes.stop)
            self._start()
            stack.callback(self.close)
            self._kubelet = Kubelet(self)
            stack.callback(self._kubelet.close)
            stack.callback(self._unfollow)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def _start(self):
        folder = self._folder
        write_certificates(folder)
        self.ca_file, self.client_cert_file, self.client_key_file = (
            str(folder / name) for name in ("ca.crt", "client.crt", "client.key")
        )
        tokens = folder / "tokens.csv"
        tokens.write_text(
            "".join(f"{self.token(user)},{user},{user},{group}\n" for user, group in STATIC_USERS.items())
        )
        super().__init__(self._processes.start_api_server(tokens), self.ca_file, self.token("sandbox"))
        self._wait_for_start(lambda: self.request("GET", "/readyz"))
        self._processes.start_controllers(self.kubeconfig("sandbox"))
        self._grant("viewer", "viewer", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])
        self._wait_for_start(lambda: self.get("ServiceAccount", "default"))

    def restart_api_server(self):
        self._processes.restart("kube-apiserver")
        self._wait_for_start(lambda: self.request("GET", "/readyz"))
        # They would come back by themselves, but only after a long back-off.
        for name in ("kube-controller-manager", "kube-scheduler"):
            self._processes.restart(name)

    def stop_controllers(self):
        for name in ("kube-controller-manager", "kube-scheduler"):
            self._processes.end(name)

    def store_pods(self, pods):
        """Write finished pod objects straight into etcd, which is far quicker than having them scheduled and run."""

        def put(pod):
            key = f"/registry/pods/{pod['metadata']['namespace']}/{pod['metadata']['name']}"
            key, value = (base64.b64encode(text.encode()).decode() for text in (key, json.dumps(pod)))
            return {"requestPut": {"key": key, "value": value}}

        for start in range(0, len(pods), MOST_ETCD_WRITES):
            writes = {"success": [put(pod) for pod in pods[start : start + MOST_ETCD_WRITES]]}
            if (answer := self._http.request("POST", f"{self._processes.etcd}/v3/kv/txn", json=writes)).status != 200:
                raise ApiError(answer.status, answer.data.decode())

    def _wait_for_start(self, probe):
        def answers():
            self._processes.check()
            with contextlib.suppress(HTTPError, ApiError):
                return probe()

        wait_for(answers, timeout=180, what="the control plane to start")

    # Signing in

    def token(self, user="admin"):
        return self._tokens[user]

    def options(self, user="admin"):
        if user == CERTIFIED_USER:
            identity = {"client_cert": self.client_cert_file, "client_key": self.client_key_file}
        else:
            identity = {"api_key": self.token(user)}
        return {"host": self.host, "ca_cert": self.ca_file, **identity}

    def env(self, user="admin"):
        if user == CERTIFIED_USER:
            identity = {"K8S_AUTH_CERT_FILE": self.client_cert_file, "K8S_AUTH_KEY_FILE": self.client_key_file}
        else:
            identity = {"K8S_AUTH_API_KEY": self.token(user)}
        server = {"K8S_AUTH_HOST": self.host, "K8S_AUTH_VERIFY_SSL": "True", "K8S_AUTH_SSL_CA_CERT": self.ca_file}
        return {**server, **identity}

    def kubeconfig(self, user="admin"):
        if user == CERTIFIED_USER:
            identity = {
                "client-certificate-data": _encoded(self.client_cert_file),
                "client-key-data": _encoded(self.client_key_file),
            }
        else:
            identity = {"token": self.token(user)}
        server = {"server": self.host, "certificate-authority-data": _encoded(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": server}],
            "users": [{"name": user, "user": identity}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": user}}],
            "current-context": "sandbox",
        }
        path = self._folder / f"kubeconfig-{user}"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return str(path)

    def user(self, name, rules, namespace=None):
        account = f"user-{next(self._serial)}"
        username = f"system:serviceaccount:{ACCOUNTS}:{account}"
        self.create({"kind": "ServiceAccount", "metadata": {"name": account}}, ACCOUNTS)
        path = self.path("ServiceAccount", account, ACCOUNTS, "token")
        self._tokens[name] = self.request("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        self._account_users[username] = name
        if rules:
            self._grant(account, username, rules, namespace)
        return name

    def grant(self, user, rules, namespace=None):
        username = next(account for account, name in reversed(self._account_users.items()) if name == user)
        self._grant(f"more-{next(self._serial)}", username, rules, namespace)

    def _grant(self, role, username, rules, namespace=None):
        self.create({"kind": "ClusterRole", "metadata": {"name": role}, "rules": rules})
        binding = {
            "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
            "metadata": {"name": role},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": username}],
        }
        self.create(binding, namespace)
        rule = rules[0]
        attributes = {
            "namespace": namespace,
            "verb": rule["verbs"][0],
            "group": rule["apiGroups"][0],
            "resource": rule["resources"][0],
            "name": rule.get("resourceNames", [None])[0],
        }
        review = {"spec": {"user": username, "resourceAttributes": attributes}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for(lambda: self.request("POST", reviews, review)["status"]["allowed"], what=f"the role {role}")

    # Objects

    def create_namespace(self, name):
        return self.find("Namespace", name) or self.create({"kind": "Namespace", "metadata": {"name": name}})

    def pods(self, app, namespace=None):
        return self.list("Pod", f"app={app}", namespace)

    def wait_ready(self, app, count, namespace=None):
        def settled():
            pods = self.pods(app, namespace)
            ready = [pod for pod in pods if is_ready(pod) and "deletionTimestamp" not in pod["metadata"]]
            return len(ready) == len(pods) == count

        wait_for(settled, what=f"{count} ready pods of {app}")
        return self.pods(app, namespace)

    def wait_started(self, kind, name):
        def has_outcome(pod):
            return pod["status"]["phase"] != "Pending" or "Unschedulable" in str(pod["status"])

        def started():
            workload, pods = self.get(kind, name), self.pods(name)
            wanted = workload["spec"].get("replicas", workload["status"].get("desiredNumberScheduled"))
            return "observedGeneration" in workload["status"] and len(pods) == wanted and all(map(has_outcome, pods))

        wait_for(started, what=f"the pods of {name} to start")

    def install_crd(self, manifest):
        name, spec = manifest["metadata"]["name"], manifest["spec"]
        self.create(manifest)

        def established():
            conditions = self.get(CRD, name)["status"].get("conditions") or []
            return any(each["type"] == "Established" and each["status"] == "True" for each in conditions) and conditions

        # The server holds back every create for 2 s while a definition is new, so make it old.
        aged = [{**each, "lastTransitionTime": "2020-01-01T00:00:00Z"} for each in wait_for(established)]
        self.patch(CRD, name, {"status": {"conditions": aged}}, subresource="status")
        version = next(each["name"] for each in spec["versions"] if each["storage"])
        kind = Kind(f"/apis/{spec['group']}/{version}", spec["names"]["plural"], spec["scope"] == "Namespaced")
        self.kinds[spec["names"]["kind"]] = kind
        self._wait_for_start(lambda: kind.plural in [r["name"] for r in self.request("GET", kind.root)["resources"]])

        def has_schema():
            # It is published a moment after the kind is served. Until then the answer may be 200 with no body.
            document = self.request("GET", f"/openapi/v3{kind.root}")
            return document and any(kind.plural in path for path in document["paths"])

        self._wait_for_start(has_schema)

    # Nodes and pods

    def add_node(self, name, labels=None, taints=(), provider_id=None):
        self.add_nodes([{"name": name, "labels": labels, "taints": taints, "provider_id": provider_id}])
        return self.get("Node", name)

    def add_nodes(self, nodes):
        def admitted(name):
            taints = self.get("Node", name)["spec"].get("taints", [])
            return not any(taint["key"] == "node.kubernetes.io/not-ready" for taint in taints)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda node: self._kubelet.register(**node), nodes))
        for node in nodes:
            wait_for(lambda name=node["name"]: admitted(name), what=f"node {node['name']} to be schedulable")

    def stop_node(self, name):
        self._kubelet.stop_node(name)

    def start_node(self, name):
        self._kubelet.start_node(name)

    def never_ready(self, pods):
        self._kubelet.never_ready.append(_matcher(pods))
        self._kubelet.resync()

    def stuck_terminating(self, pods):
        self._kubelet.stuck_terminating.append(_matcher(pods))

    def release(self):
        self._kubelet.never_ready.clear()
        self._kubelet.stuck_terminating.clear()
        self._kubelet.resync()

    def attach_disks(self):
        """Complete the attachments that the real controller has asked for, as a CSI driver would."""
        for each in self.list("VolumeAttachment"):
            if not each["status"]["attached"]:
                with contextlib.suppress(ApiError):
                    name = each["metadata"]["name"]
                    self.patch("VolumeAttachment", name, {"status": {"attached": True}}, subresource="status")
                    self._kubelet.resync(each["spec"]["nodeName"])

    def follow(self, simulator, boot_seconds=0.3, notice_stop=True):
        def on_power(instance):
            if self._following is not on_power:
                return
            place = re.search(r"projects/([^/]+)/zones/([^/]+)/instances/([^/]+)", instance["selfLink"])
            provider_id = "gce://" + "/".join(place.groups())
            for name in [
                n["metadata"]["name"] for n in self.list("Node") if n["spec"].get("providerID") == provider_id
            ]:
                if boot := self._boots.pop(name, None):
                    boot.cancel()
                if instance["status"] == "RUNNING":
                    self._boots[name] = boot = threading.Timer(boot_seconds, self.start_node, [name])
                    boot.daemon = True
                    boot.start()
                else:
                    self._kubelet.stop_node(name, noticed=notice_stop)

        self._following = on_power
        simulator.on_power(on_power)

    def _unfollow(self):
        self._following = None
        while self._boots:
            boot = self._boots.popitem()[1]
            boot.cancel()
            boot.join()

    # The audit log

    def mark(self):
        return audit.end_of(self._folder / "audit.log")

    def requests(self, user=None, since=None):
        logged = audit.read_requests(self._folder / "audit.log", self._test_start if since is None else since)
        named = [each._replace(user=self._account_users.get(each.user, each.user)) for each in logged]
        return [each for each in named if user in (None, each.user)]

    def writes(self, user=None, since=None):
        return [each for each in self.requests(user, since) if each.verb in audit.WRITE_VERBS and not each.dry_run]

    def dry_runs(self, user=None, since=None):
        return [each for each in self.requests(user, since) if each.dry_run]

    # Between tests

    def begin_test(self):
        self._processes.check()
        self.namespace = self.create_namespace(f"test-{next(self._serial)}")["metadata"]["name"]
        self._test_start = self.mark()

    def reset(self):
        """Remove every node, workload, pod, budget, Secret and custom resource definition.

        Namespaces stay, empty: deleting one takes seconds, during which its name cannot be used.
        """
        self._unfollow()
        self._kubelet.forget()
        custom = [kind for kind in self.kinds if kind not in KINDS]
        wait_for(lambda: not sum(self._sweep(kind) for kind in (*custom, *SWEPT_KINDS)), what="an empty cluster")
        wait_for(lambda: not self._sweep(CRD), what="the custom resource definitions to go")
        self.request("DELETE", self.path("Lease", namespace=LEASES))
        self.kinds = dict(KINDS)
        self.namespace = "default"

    def _sweep(self, kind):
        try:
            found = [each["metadata"] for each in self.list(kind, namespace=ALL)]
            for metadata in found:
                if metadata.get("finalizers") and kind != CRD:
                    self.patch(kind, metadata["name"], {"metadata": {"finalizers": None}}, metadata.get("namespace"))
            for namespace in {metadata.get("namespace") for metadata in found}:
                self.delete(kind, None, namespace, gracePeriodSeconds=0, propagationPolicy="Background")
        except ApiError as error:
            if error.status != 404:
                raise
            return 0
        return len(found)


def _matcher(pods):
    return pods if callable(pods) else lambda pod: pod["metadata"].get("labels", {}).get("app") == pods


def _encoded(path):
    return base64.b64encode(Path(path).read_bytes()).decode()
