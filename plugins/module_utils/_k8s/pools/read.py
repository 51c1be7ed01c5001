# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read all that the plan of a pool starts from."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from ..._core.errors import InplaceError
from ..._core.text import listing, suggestion
from ..api.client import KubernetesClient
from ..api.resources import DAEMON_SET, DISRUPTION_BUDGET, NODE, POD, Resource
from ..api.tolerations import Taint
from ..forecast.read import read_picture
from ..nodes.drain import pods_on
from ..nodes.taints import NodeTaints
from ..placement.read import read_picture_for, read_works
from ..placement.work import PlacementWork
from ..workloads.parse import WorkloadQuery
from .parse import PoolOptions
from .tenants import moving_in, moving_out, taints_to_forget, taints_to_tolerate
from .work import PoolReading

_EVERY_DAEMON_SET = WorkloadQuery(kinds=(DAEMON_SET,), namespace=None, may_be_empty=True)


def read_pool(client: KubernetesClient, options: PoolOptions) -> tuple[PoolReading, Sequence[str]]:
    """What was read, and the warnings about the selection."""
    if options.undone is not None:
        works, warnings = read_works(client, options.tenants, options.concurrency) if options.tenants else ([], [])
        nodes = [Resource(NODE, body) for body in client.list(NODE.url())]
        return PoolReading(nodes=nodes, tenants=works, picture=read_picture_for(client, works)), warnings

    nodes = _select_nodes(client, options)
    move, choose = (moving_out, taints_to_forget) if options.is_absent else (moving_in, taints_to_tolerate)
    taints = choose(options.taints, list(map(NodeTaints.of, nodes)))
    # A misspelt with_tolerations must not leave a pool tainted and empty. Once the pool is done, it does no harm.
    may_keep_out = options.evict or any(NodeTaints.of(node).missing(options.taints) for node in nodes)
    requests = tuple(
        (replace(query, needs_match=query.needs_match and may_keep_out), move(request, taints))
        for query, request in options.tenants
    )
    tenants, warnings = read_works(client, requests, options.concurrency)
    if options.is_absent:
        return PoolReading(nodes=nodes, tenants=tenants, picture=read_picture_for(client, tenants)), warnings

    named = {work.workload.uid for work in tenants}
    daemon_sets = [work for work in _daemon_sets(client, options, taints) if work.workload.uid not in named]
    workloads = [workload for work in (*daemon_sets, *tenants) for workload in work.pod_makers]
    picture = read_picture(client, workloads, for_all_pods=True)
    if not picture.has_read(POD):
        raise InplaceError("A taint can hit a pod of any namespace, and this account may not list them all.")
    reading = PoolReading(nodes=nodes, daemon_sets=daemon_sets, tenants=tenants, picture=picture)
    if options.evict:
        names = [node.name for node in nodes]
        with ThreadPoolExecutor(options.concurrency) as pool:
            pods = dict(zip(names, pool.map(partial(pods_on, client), names), strict=True))
        reading = replace(reading, pods=pods, budgets=client.list(DISRUPTION_BUDGET.url()))
    return reading, warnings


def _select_nodes(client: KubernetesClient, options: PoolOptions) -> list[Resource]:
    found = [Resource(NODE, body) for body in client.list(NODE.url(), labelSelector=options.selector)]
    if options.selector:
        if not found:
            advice = suggestion(str(options.selector), _node_labels(client))
            raise InplaceError(
                f"No node matches node_selectors: {options.selector}."
                + (advice or " They are about labels, as in pool=infra or kubernetes.io/hostname=node-1.")
            )
        return found
    by_name = {node.name: node for node in found}
    if missing := [name for name in options.names if name not in by_name]:
        raise InplaceError(f"The cluster has no Node {listing(missing)}.{suggestion(missing[0], by_name)}")
    return [by_name[name] for name in options.names]


def _node_labels(client: KubernetesClient) -> set[str]:
    labels = (body["metadata"].get("labels") or {} for body in client.list(NODE.url()))
    return {f"{key}={value}" for each in labels for key, value in each.items()}


def _daemon_sets(client: KubernetesClient, options: PoolOptions, taints: Sequence[Taint]) -> list[PlacementWork]:
    if options.keeping is None:
        return []
    request = moving_in(options.keeping, [taint for taint in taints if taint.bars_pods])
    return read_works(client, ((_EVERY_DAEMON_SET, request),), options.concurrency)[0]
