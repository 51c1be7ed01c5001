# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kinds of workload, and where each keeps its pod template."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from ..._core.data import dig
from ..._core.errors import InplaceError
from ..api.resources import CRON_JOB, DAEMON_SET, DEPLOYMENT, ROLLOUT, STATEFUL_SET, FieldPath, Kind, Resource
from ..api.tolerations import Tolerations, from_api

_SHORT_NAMES = {DEPLOYMENT: "deploy", DAEMON_SET: "ds", STATEFUL_SET: "sts", CRON_JOB: "cj", ROLLOUT: "ro"}
_REVISION_ANNOTATIONS = {DEPLOYMENT: "deployment.kubernetes.io/revision", ROLLOUT: "rollout.argoproj.io/revision"}
_MISSPELT = 0.8  # How alike a word must be to a kind. DeploymentConfig, a kind of its own, has 0.77.
_PODS_WOULD_NOT_FOLLOW = {
    ("replicaset", "replicasets", "rs"): (
        "A ReplicaSet does not replace its pods. Edit the Deployment or the Rollout that owns it, which "
        "`kubectl describe rs NAME` shows under Controlled By."
    ),
    ("replicationcontroller", "replicationcontrollers", "rc"): (
        "A ReplicationController does not replace its pods. Move them to a Deployment and edit that."
    ),
    ("job", "jobs"): "A Job's pods cannot change once it has started. Edit its CronJob, or create the Job again.",
    ("pod", "pods", "po"): (
        "A Pod cannot lose a toleration, and its replacement would not keep a new one. "
        "Edit the Deployment, DaemonSet, StatefulSet or CronJob that makes it, or else the manifest that it comes from."
    ),
}


def parse_kind(text: str) -> Kind:
    """The workload kind for any name that kubectl takes, in any case."""
    word, dot, group = text.strip().lower().partition(".")
    for kind, short_name in _SHORT_NAMES.items():
        own_group, _slash, version = kind.api_version.partition("/")
        if word in (kind.name.lower(), kind.plural, short_name) and (
            not dot or group in (own_group, f"{version}.{own_group}")
        ):
            return kind
    for words, advice in _PODS_WOULD_NOT_FOLLOW.items():
        if word in words:
            raise InplaceError(f"kind {text!r} is not supported. {advice}")
    known = {kind.name.lower(): kind.name for kind in _SHORT_NAMES}
    if not dot and (near := get_close_matches(word, known, n=1, cutoff=_MISSPELT)):
        raise InplaceError(f"kind {text!r} is not supported. Did you mean {known[near[0]]}?")
    raise InplaceError(
        f"kind {text!r} is not supported. Use Deployment, DaemonSet, StatefulSet, CronJob or Argo's Rollout. "
        "If a custom resource makes one of those, select that and name the resource in source. "
        "If it makes its pods in another way, edit its own manifest."
    )


@dataclass(frozen=True, slots=True)
class Workload(Resource):
    """A Deployment, DaemonSet, StatefulSet, CronJob or Argo Rollout."""

    referent: Workload | None = None  # The Deployment that a Rollout's workloadRef names.

    def following(self, referent: Workload) -> Workload:
        """The Rollout with the pod template filled in, as its controller sees it."""
        spec = {
            **self.spec(),
            "template": referent.template,
            "selector": self.spec("selector") or referent.spec("selector"),
        }
        return replace(self, body={**self.body, "spec": spec}, referent=referent)

    @property
    def template(self) -> Mapping[str, Any]:
        return dig(self.body, *self.template_path) or {}

    @property
    def template_path(self) -> FieldPath:
        return ("spec", "jobTemplate", "spec", "template") if self.kind == CRON_JOB else ("spec", "template")

    @property
    def tolerations(self) -> Tolerations:
        return from_api(dig(self.template, "spec", "tolerations"))

    @property
    def pod_spec(self) -> Mapping[str, Any]:
        return self.template.get("spec") or {}

    @property
    def pod_metadata(self) -> Mapping[str, Any]:
        return self.template.get("metadata") or {}

    @property
    def revision(self) -> int:
        """The number of its current template, which grows with every rollout. 0 for the kinds that keep none."""
        text = dig(self.metadata, "annotations", _REVISION_ANNOTATIONS.get(self.kind, "")) or ""
        return int(text) if text.isdecimal() else 0

    def spec(self, *path: str) -> Any:
        return dig(self.body, "spec", *path)

    def status(self, *path: str) -> Any:
        return dig(self.body, "status", *path)

    def count(self, counter: str) -> int:
        """A status counter. The API leaves out those that are zero."""
        return int(self.status(counter) or 0)

    @property
    def replicas(self) -> int:
        """How many pods it should have."""
        if self.kind == ROLLOUT and self.spec("replicas") is None:
            return 1  # No server fills in the default of a custom resource's controller.
        return self.count("desiredNumberScheduled") if self.kind == DAEMON_SET else int(self.spec("replicas") or 0)

    @property
    def available(self) -> int:
        return self.count("numberAvailable" if self.kind == DAEMON_SET else "availableReplicas")
