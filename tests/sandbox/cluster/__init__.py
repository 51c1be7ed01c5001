"""A real Kubernetes control plane on loopback, with RBAC, an audit log and a stand-in kubelet. No container runs.

    with ControlPlane() as cluster:
        cluster.add_node("a", labels={"pool": "infra"}, taints=["dedicated=infra:NoSchedule"])
        cluster.create(deployment("web", replicas=2, tolerations=[{"key": "dedicated", "operator": "Exists"}]))
        cluster.wait_ready("web", 2)

Tests take the `cluster` fixture: one shared ControlPlane, with a fresh `.namespace`, and emptied afterwards.

ControlPlane(with_extras=True) also keeps quotas, binds claims and attaches CSI disks, and has the admission plugins
PodNodeSelector, PodTolerationRestriction and ExtendedResourceToleration.

Signing in. Users are "admin", "viewer" (reads everything), "certified" (an admin with a client certificate), and:
    user(name, rules, namespace=None)     a user with exactly these RBAC rules; returns the name
    grant(user, rules, namespace=None)    gives such a user more
    env(user="admin")                     K8S_AUTH_* variables, as AWX injects them
    options(user="admin")                 the same as module options
    kubeconfig(user="admin")              path of a self-contained kubeconfig
    host, ca_file, token(user), client_cert_file, client_key_file

Objects, as plain JSON. `namespace` defaults to `.namespace`. A failure raises ApiError, which has `.status`.
    create(manifest)    get(kind, name)    find(kind, name) (None if absent)    delete(kind, name)
    list(kind, selector=None)             `namespace=ALL` lists every namespace
    patch(kind, name, body, subresource=None, manager=None)     a dict is a merge patch, a list a JSON patch
    request(method, path, body=None, **query)
    wait_for(condition, timeout=60)       polls a function until it returns something true, and returns that
    pods(app)    wait_ready(app, count)   the pods labelled app=APP; waits until just `count` exist, all Ready
    wait_started(kind, name)              waits until each pod of a new workload has started or has found no node
    create_namespace(name)                does nothing if it exists
    install_crd(manifest)                 its kind then works in all of the above

Builders: deployment, daemon_set, stateful_set, cron_job, pod, budget, crd. See builders.py.

Nodes and pods.
    add_node(name, labels=None, taints=(), provider_id=None)    returns once pods can be scheduled on it
    add_nodes([{"name": ...}, ...])       many at once; each may have a "capacity", such as {"cpu": "2"}
    attach_disks()                        a pod with a CSI disk starts only after this has attached it to its node
    stop_node(name)                       NotReady; its pods turn unready, and deleted ones stay terminating
    start_node(name)                      Ready, with a new bootID
    follow(simulator, boot_seconds=0.3, notice_stop=True)       Nodes stop and start with the VMs that their provider
                                          IDs name. With notice_stop=False a Node stays Ready while its VM is down, as
                                          a real one does for most of a minute
    never_ready(pods)                     `pods` is an app name or a function of the pod. They crash-loop
    stuck_terminating(pods)               once deleted, they stay
    release()                             ends both

Faults. The `front` fixture is a gateway before the API server that loses, garbles or refuses requests: see front.py.
    restart_api_server()                  kills the real one, and returns once the new one is ready

For a large, still cluster: stop_controllers(), then store_pods(pods).

The audit log. The helpers above and the control plane's own components are not in it.
    mark()                                a position for `since`, which defaults to the start of the test
    writes(user=None, since=None)         attempted writes, refused ones too, without dry runs
    dry_runs(user=None, since=None)
    requests(user=None, since=None)       everything, reads included
Each is a list of Request(user, verb, resource, namespace, name, code, dry_run, body, uri, time); `resource` is
like "deployments" or "pods/eviction".
"""

from .api import ALL, ApiError, wait_for
from .builders import budget, crd, cron_job, daemon_set, deployment, pod, stateful_set
from .control_plane import ControlPlane

__all__ = [
    "ALL",
    "ApiError",
    "ControlPlane",
    "budget",
    "crd",
    "cron_job",
    "daemon_set",
    "deployment",
    "pod",
    "stateful_set",
    "wait_for",
]
