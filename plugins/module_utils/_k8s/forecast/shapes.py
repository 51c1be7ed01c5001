# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The parts of a pod that decide where it can run. Nothing else of it is kept, so neither is any secret."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._core.data import dig
from ..api.node_affinity import Terms, terms_in
from ..api.selectors import Requirement, Selector
from ..api.tolerations import Tolerations, from_api
from .amounts import ONE, Amounts, Container, amounts_of, containers_of, peak, sum_of
from .prospect import Obstacle

LabelMap = Mapping[str, str]

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_ANY_ADDRESS = "0.0.0.0"


@dataclass(frozen=True, slots=True)
class HostPort:
    number: int
    protocol: str
    address: str

    def clashes_with(self, other: HostPort) -> bool:
        same_address = self.address == other.address or _ANY_ADDRESS in (self.address, other.address)
        return same_address and (self.number, self.protocol) == (other.number, other.protocol)


@dataclass(frozen=True, slots=True)
class PodTerm:
    """Some pods, and the node label whose values are the domains in which they are counted."""

    topology_key: str
    selector: Selector | None  # None selects no pod.
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None


@dataclass(frozen=True, slots=True)
class Spread:
    """A topology spread constraint that the scheduler must keep."""

    term: PodTerm
    max_skew: int
    min_domains: int
    honors_affinity: bool
    honors_taints: bool


@dataclass(frozen=True, kw_only=True)
class PodShape:
    namespace: str
    labels: LabelMap
    tolerations: Tolerations
    node_selector: LabelMap
    node_terms: Terms
    containers: tuple[Container, ...]
    pod_requests: Amounts  # Those of the pod as a whole, which replace the containers'.
    pod_limits: Amounts
    overhead: Amounts
    ports: tuple[HostPort, ...]
    affinity: tuple[PodTerm, ...]
    anti_affinity: tuple[PodTerm, ...]
    spread: tuple[Spread, ...]
    claims: tuple[str, ...]
    priority: int
    priority_class: str
    may_preempt: bool
    has_deadline: bool
    unmodelled: str  # What it uses that the forecast knows nothing of.
    node_name: str = ""  # A node that the template itself names, which bypasses the scheduler.
    rejection: Obstacle | None = None  # Why admission would not let it be created.

    @classmethod
    def of(cls, pod: Mapping[str, Any]) -> PodShape:
        spec, namespace = pod["spec"], pod["metadata"]["namespace"]
        labels, affinity = pod["metadata"].get("labels") or {}, spec.get("affinity") or {}
        volumes = spec.get("volumes") or ()

        def terms(kind: str) -> tuple[PodTerm, ...]:
            return tuple(_pod_term(term, namespace, labels) for term in dig(affinity, kind, _REQUIRED) or ())

        return cls(
            namespace=namespace,
            labels=labels,
            tolerations=from_api(spec.get("tolerations")),
            node_selector=spec.get("nodeSelector") or {},
            node_terms=terms_in(dig(affinity, "nodeAffinity", _REQUIRED)),
            containers=containers_of(spec, pod.get("status") or {}),
            pod_requests=amounts_of(dig(spec, "resources", "requests")),
            pod_limits=amounts_of(dig(spec, "resources", "limits")),
            overhead=amounts_of(spec.get("overhead")),
            ports=tuple(_host_ports(spec)),
            affinity=terms("podAffinity"),
            anti_affinity=terms("podAntiAffinity"),
            spread=tuple(_spread(spec, namespace, labels)),
            claims=tuple(claim["claimName"] for each in volumes if (claim := each.get("persistentVolumeClaim"))),
            priority=spec.get("priority") or 0,
            priority_class=spec.get("priorityClassName") or "",
            may_preempt=spec.get("preemptionPolicy") != "Never",
            has_deadline=spec.get("activeDeadlineSeconds") is not None,
            unmodelled=next(_unmodelled(spec), ""),
        )

    @cached_property
    def requests(self) -> Amounts:
        """What it takes of a node, one of whose places for pods is part of that."""
        own = peak((each.requests, each.only_prepares) for each in self.containers)
        return sum_of([{**own, **self.pod_requests}, self.overhead, {"pods": ONE}])

    @cached_property
    def limits(self) -> Amounts:
        own = {**peak((each.limits, each.only_prepares) for each in self.containers), **self.pod_limits}
        return {resource: amount + self.overhead.get(resource, 0) for resource, amount in own.items()}


def placed_alike(one: PodShape, other: PodShape) -> bool:
    """Whether the two agree in all that a change of placement can edit."""
    same_selection = (one.node_selector, one.node_terms) == (other.node_selector, other.node_terms)
    return same_selection and set(one.tolerations) == set(other.tolerations)


def _host_ports(spec: Mapping[str, Any]) -> Iterator[HostPort]:
    sidecars = (each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always")
    for container in (*sidecars, *(spec.get("containers") or ())):
        for port in container.get("ports") or ():
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")):
                yield HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or _ANY_ADDRESS)


def _pod_term(term: Mapping[str, Any], namespace: str, labels: LabelMap) -> PodTerm:
    selector = None
    if term.get("labelSelector") is not None:
        from_own_labels = (
            Requirement(key, operator, (labels[key],))
            for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
            for key in term.get(field) or ()
            if key in labels
        )
        selector = Selector((*Selector.from_object(term["labelSelector"]).requirements, *from_own_labels))
    named = tuple(term.get("namespaces") or ())
    if term.get("namespaceSelector") is None:
        return PodTerm(term["topologyKey"], selector, named or (namespace,))
    return PodTerm(term["topologyKey"], selector, named, Selector.from_object(term["namespaceSelector"]))


def _spread(spec: Mapping[str, Any], namespace: str, labels: LabelMap) -> Iterator[Spread]:
    for constraint in spec.get("topologySpreadConstraints") or ():
        if constraint["whenUnsatisfiable"] == "DoNotSchedule":
            yield Spread(
                _pod_term(constraint, namespace, labels),
                max_skew=constraint["maxSkew"],
                min_domains=constraint.get("minDomains") or 1,
                honors_affinity=constraint.get("nodeAffinityPolicy") != "Ignore",
                honors_taints=constraint.get("nodeTaintsPolicy") == "Honor",
            )


def _unmodelled(spec: Mapping[str, Any]) -> Iterator[str]:
    if (scheduler := spec.get("schedulerName")) not in (None, "", "default-scheduler"):
        yield f"the scheduler {scheduler}"
    if spec.get("schedulingGates"):
        yield "scheduling gates"
    if spec.get("resourceClaims"):
        yield "resource claims"
    if any("ephemeral" in volume for volume in spec.get("volumes") or ()):
        yield "an ephemeral volume"
