# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the workloads that a task selects."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..._core.errors import InplaceError
from ..._core.text import listing, suggestion
from ..api.client import KubernetesClient
from ..api.discovery import served_kind
from ..api.errors import KubernetesError
from ..api.resources import DEPLOYMENT, POD, ROLLOUT, Kind
from ..api.selectors import Selector
from ..api.status import Pod
from ..api.tolerations import Tolerations
from .argo import referent_name
from .kinds import Workload
from .parse import WorkloadQuery


@dataclass(frozen=True, slots=True)
class WorkloadSelection:
    by_query: Sequence[Sequence[Workload]]
    warnings: Sequence[str]


def select_workloads(
    client: KubernetesClient,
    queries: Sequence[WorkloadQuery],
    concurrency: int,
    former_tolerations: Callable[[Workload], Tolerations] = lambda workload: (),
) -> WorkloadSelection:
    """`former_tolerations` also count for `with_tolerations`, so that a rename that was killed is found again."""
    found = _search_all(client, queries, concurrency)
    warnings, selected = list(_idle_exclusions(queries, found)), []
    for query, workloads in zip(queries, found, strict=True):
        warnings += _require_found(client, query, workloads)
        kept = [workload for workload in workloads if _names_of(workload).isdisjoint(query.exclude)]
        if patterns := query.with_tolerations:
            kept = [each for each in kept if _has_one((*each.tolerations, *former_tolerations(each)), patterns)]
            if workloads and not (kept or query.may_be_empty):
                warnings.append(_on_unmatched_tolerations(query, workloads))
        selected.append(kept)
    return WorkloadSelection(selected, warnings)


def find_followers(
    client: KubernetesClient, deployments: Sequence[Workload], concurrency: int
) -> dict[str, list[Workload] | None]:
    """The Rollouts that name each Deployment in their workloadRef, by its uid. None where they may not be listed."""

    def rollouts_in(namespace: str) -> list[Workload] | None:
        try:
            return [Workload(ROLLOUT, body) for body in client.list(ROLLOUT.url(namespace))]
        except KubernetesError as error:
            if error.status != 403:
                raise
            return None

    if not (deployments and _has_rollouts(client)):
        return {}
    namespaces = list({deployment.namespace for deployment in deployments})
    with ThreadPoolExecutor(concurrency) as pool:
        rollouts = dict(zip(namespaces, pool.map(rollouts_in, namespaces), strict=True))
    followers: dict[str, list[Workload] | None] = {}
    for each in deployments:
        near = rollouts[each.namespace]
        followers[each.uid] = near and [one.following(each) for one in near if referent_name(one) == each.name]
    return followers


def pods_of(client: KubernetesClient, workload: Workload) -> Sequence[Pod]:
    selector = workload.spec("selector")
    return client.list(POD.url(workload.namespace), labelSelector=Selector.from_object(selector)) if selector else ()


def _has_rollouts(client: KubernetesClient) -> bool:
    try:
        return served_kind(client, ROLLOUT.api_version, ROLLOUT.name) is not None
    except KubernetesError as error:
        if error.status != 403:
            raise
        return True  # A gateway that forbids discovery says nothing of what is there.


def _search_all(client: KubernetesClient, queries: Sequence[WorkloadQuery], concurrency: int) -> list[list[Workload]]:
    """A cluster without Argo has no Rollouts, which is no error and needs no permission."""
    lacks_argo = any(ROLLOUT in query.kinds for query in queries) and not _has_rollouts(client)
    with ThreadPoolExecutor(concurrency) as pool:
        searches = [
            [
                pool.submit(_search, client, query, kind, name)
                for name in query.names or [""]
                for kind in query.kinds
                if not (kind == ROLLOUT and lacks_argo)
            ]
            for query in queries
        ]
        try:
            found = [[workload for search in group for workload in search.result()] for group in searches]
            borrowers = [workload for group in found for workload in group if referent_name(workload)]
            filled = {each.uid: each for each in pool.map(partial(_with_template, client), borrowers)}
        finally:
            pool.shutdown(cancel_futures=True)
    return [[filled.get(workload.uid, workload) for workload in group] for group in found]


def _search(client: KubernetesClient, query: WorkloadQuery, kind: Kind, name: str) -> list[Workload]:
    if name and query.namespace:
        body = client.find(kind.url(query.namespace, name))
        return [Workload(kind, body)] if body else []
    by_name = f"metadata.name={name}" if name else None
    bodies = client.list(kind.url(query.namespace), labelSelector=query.selector, fieldSelector=by_name)
    return [Workload(kind, body) for body in bodies]


def _with_template(client: KubernetesClient, workload: Workload) -> Workload:
    body = client.find(DEPLOYMENT.url(workload.namespace, referent_name(workload)))
    return workload.following(Workload(DEPLOYMENT, body)) if body else workload


def _require_found(client: KubernetesClient, query: WorkloadQuery, workloads: Sequence[Workload]) -> list[str]:
    """Raises if something is missing, or with `skip_missing` returns the warning."""
    if missing := sorted(set(query.names) - {workload.name for workload in workloads}):
        text = _none(query, f"is named {listing(missing).replace(' and ', ' or ')}")
    elif not (workloads or query.may_be_empty):
        text = _none(query, f"matches {query.selector}" if query.selector else "exists")
    else:
        return []
    if query.skip_missing:
        return [f"{text} Skipped (skip_missing)."]
    advice = _suggest(client, query, missing[0]) if missing else ""
    options = "name, kind" if missing else "label_selectors, kind" if query.selector else "kind"
    raise InplaceError(text + (advice or f" Check {options} and namespace, or set skip_missing: true."))


def _on_unmatched_tolerations(query: WorkloadQuery, workloads: Sequence[Workload]) -> str:
    """The warning, unless the query needs a match. Most do not, since a second run of a rename finds none."""
    keys, patterns = {entry.key for each in workloads for entry in each.tolerations}, query.with_tolerations
    text = f"No selected workload has a toleration that with_tolerations names: {listing(map(str, patterns))}."
    if not query.needs_match or query.skip_missing:
        return text
    unknown = next((each.key for each in patterns if each.key not in keys), "")
    raise InplaceError(text + (suggestion(unknown, keys - {""}) or " If that is expected, set skip_missing: true."))


def _idle_exclusions(queries: Sequence[WorkloadQuery], found: Sequence[Sequence[Workload]]) -> Iterator[str]:
    """A misspelt exclusion protects nothing."""
    if excluded := dict.fromkeys(name for query in queries for name in query.exclude):
        known = {name for workloads in found for workload in workloads for name in _names_of(workload)}
        for name in (name for name in excluded if name not in known):
            yield f"exclude names {name}, which is not among the selected workloads.{suggestion(name, known)}"


def _names_of(workload: Workload) -> set[str]:
    return {workload.name, f"{workload.namespace}/{workload.name}"}


def _has_one(entries: Tolerations, patterns: Tolerations) -> bool:
    return any(entry.fits(pattern) for entry in entries for pattern in patterns)


def _none(query: WorkloadQuery, what: str) -> str:
    kinds = " or ".join(kind.name for kind in query.kinds)
    return f"No {kinds} in {f'the namespace {query.namespace}' if query.namespace else 'any namespace'} {what}."


def _suggest(client: KubernetesClient, query: WorkloadQuery, name: str) -> str:
    known: set[str] = set()
    with suppress(KubernetesError):
        known = {workload.name for kind in query.kinds for workload in _search(client, query, kind, "")}
    return suggestion(name, known)
