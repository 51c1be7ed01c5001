# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The targets for a pool's Nodes: one that changes a Node's taints, and one that clears it. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from ..._core.findings import Finding, note, refusal, warning
from ..._core.plan import Change, Disruption, Target
from ..._core.text import counted
from ..api.resources import Resource
from ..api.tolerations import Taint
from ..forecast.pods import PodOwner, SeenPod
from ..nodes.drain_plan import budgets_over, check_evictions
from ..nodes.platforms import where_taints_last
from ..nodes.taints import NodeTaints
from .impact import (
    barred_pods,
    doomed_pods,
    on_downtime,
    on_pods_that_stay,
    owners_in_words,
    pods_to_evict,
    stranded_owners,
)
from .parse import PoolOptions
from .work import DEDICATING, RELEASING, Clearing, NodeWork, PoolReading, PoolStage

# It names no pod, since they come and go, and an approval has to outlast that.
EVICTION = Change("other pods", "allowed", "evicted", Disruption.RESTART)

_MISSPELT = 0.75  # How alike two keys must be, as "sopt" and "spot" are.


def plan_tainting(reading: PoolReading, options: PoolOptions) -> list[Target[NodeWork]]:
    """`reading` has the picture that the rollouts leave."""
    tainted_now = [node.name for node in reading.nodes if NodeTaints.of(node).missing(options.taints)]
    stranded = stranded_owners(reading, tainted_now, options)
    verdicts = [_on_stranding(owner, cause, options) for owner, cause in stranded.items()]
    targets = [target for node in reading.nodes for target in _plan_node(node, reading, options, stranded)]
    # A stranded owner is the doing of the pool as a whole, so skipping some Node is no way round it.
    skippable = not any(verdict.refuses for verdict in verdicts)
    return [replace(each.with_findings(verdicts), skippable=skippable) if each.changes else each for each in targets]


def untainting(node: Resource, after: NodeTaints, named: Sequence[Taint]) -> Target[NodeWork]:
    now = NodeTaints.of(node)
    target = _taint_target(node, now.changes_to(after), RELEASING.index(PoolStage.TAINTS))
    not_found = {taint.key for taint in now.missing(named)}
    findings = []
    for other in after.lasting.values():
        if other.key in not_found:
            findings.append(warning(f"{other} stays, since the task names another value or effect."))
        elif alike := get_close_matches(other.key, not_found, n=1, cutoff=_MISSPELT):
            findings.append(warning(f"{other} stays, and no taint has the key {alike[0]}. Is that misspelt?"))
    if target.changes:
        findings.append(note(f"If new nodes get these taints too, remove them in {where_taints_last(node)}."))
    # The workloads lose their tolerations next, so no Node may keep its taint.
    return replace(target.with_findings(findings), skippable=False)


def _plan_node(
    node: Resource, reading: PoolReading, options: PoolOptions, stranded: Mapping[PodOwner, str]
) -> list[Target[NodeWork]]:
    picture, taints, now = reading.picture, options.taints, NodeTaints.of(node)
    held, missing = now.before_clearing(taints), now.missing(taints)
    leaving = pods_to_evict(picture, [node.name], taints) if options.evict else []
    doomed = doomed_pods(picture, node.name, missing, leaving)

    target = _taint_target(node, now.changes_to(held), DEDICATING.index(PoolStage.TAINTS))
    if missing:
        going = {pod.key for pod in (*leaving, *doomed)}
        staying = [pod for pod in barred_pods(picture, [node.name], taints) if pod.key not in going]
        advice = f"A new or replaced node will not have these taints. Also set them in {where_taints_last(node)}."
        target = target.with_findings([*on_pods_that_stay(staying), note(advice)])

    changes = last_step = held.changes_to(held.adding(taints))
    # Pods can arrive until the Node is tainted, so it is cleared even if it has none to evict now.
    if leaving or (options.evict and any(taint.bars_pods for taint in missing)):
        changes = (EVICTION if leaving else replace(EVICTION, disruption=Disruption.LIVE), *last_step)
    if not changes:
        return [target]
    rules = options.rules if options.evict else None
    clearing = Clearing(
        taints=taints,
        rules=rules,
        wait_timeout=options.wait_timeout,
        stranded=frozenset(stranded),
        doomed=frozenset(pod.owner for pod in doomed),
    )
    evictions = _on_evictions(node, leaving, reading, options) if options.evict else ()
    findings = [*evictions, *_on_doomed(doomed, options)]
    cleared = Target(
        name=f"{node.name} (clearing)",
        id=f"nodes/{node.name}/clearing",
        identity=f"{node.uid} clearing",
        work=NodeWork(node=node, taint_changes=last_step, clearing=clearing),
        changes=changes,
        findings=tuple(findings),
        stage=DEDICATING.index(PoolStage.CLEARING),
        approved_options=rules.consents if rules else {},
    )
    return [target, cleared]


def _taint_target(node: Resource, changes: tuple[Change, ...], stage: int) -> Target[NodeWork]:
    work = NodeWork(node=node, taint_changes=changes)
    return Target(name=node.name, id=f"nodes/{node.name}", identity=node.uid, work=work, changes=changes, stage=stage)


def _on_evictions(
    node: Resource, leaving: Sequence[SeenPod], reading: PoolReading, options: PoolOptions
) -> Iterator[Finding]:
    if not leaving:
        yield note("It has no pod to evict.")
        return
    yield note(f"It evicts {counted(len(leaving), 'pod')}, of {owners_in_words(leaving)}.")
    if reading.picture.nodes.is_dead(node.name):
        yield warning("It is not Ready. Unless its kubelet answers, its pods cannot finish terminating.")
    read = {(pod["metadata"]["namespace"], pod["metadata"]["name"]): pod for pod in reading.pods[node.name]}
    still_there = [pod for pod in leaving if pod.key in read]
    yield from check_evictions([read[pod.key] for pod in still_there], reading.budgets, options.rules)
    unguarded = [pod for pod in still_there if not budgets_over(read[pod.key], reading.budgets)]
    yield from on_downtime(reading.picture, unguarded)


def _on_doomed(doomed: Sequence[SeenPod], options: PoolOptions) -> Iterator[Finding]:
    if doomed:
        text = f"NoExecute would remove the pods of {owners_in_words(doomed)}, whatever their budgets."
        remedy = "Set evict: true, name them in workloads, or use NoSchedule."
        yield warning(text) if options.evict else refusal(f"{text} {remedy}")


def _on_stranding(owner: PodOwner, cause: str, options: PoolOptions) -> Finding:
    text = f"The taints would strand {owner}. {cause}".strip()
    if options.allow_unschedulable:
        return warning(text)
    return refusal(f"{text} To keep it on these nodes, name it in workloads. Or set allow_unschedulable: true.")
