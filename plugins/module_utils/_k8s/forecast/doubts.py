# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can still go wrong with a rollout that has room, and what can still save one that has none."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..._core.text import listing
from ..api.resources import DAEMON_SET
from ..workloads.kinds import Workload
from .picture import CONFIG_MAP, LIMIT_RANGE, NAMESPACE, QUOTA, STORAGE_KINDS, Picture
from .pods import PodOwner, SeenPod
from .prospect import Forecast, Prospect, Snag
from .replicas import ReplicaRollout
from .room import Room, disk_obstacle
from .rules import term_matches
from .shapes import PodShape, placed_alike
from .strategy import is_on_one_revision

GRANT = "The ClusterRoles in docs/rbac grant all that a forecast reads."

_MOST_PODS = 3


def risks_of_replicas(rollout: ReplicaRollout) -> Iterator[Snag]:
    room = rollout.room
    if room.traps:
        yield Snag.of(room.traps, "a new pod may be given a node on which it cannot start", Prospect.MAY_STALL)
    disks = [disk_obstacle(name) for name, claim in room.bound(room.pod.claims).items() if claim.for_one_node]
    if disks and len(rollout.replacement.new) > 1 and room.nodes.bit_count() > 1:
        snag = Snag.of(disks, "its pods may be given different nodes", Prospect.MAY_STALL)
        yield replace(snag, remedy="Give each pod a claim of its own.")
    surge = min(rollout.replacement.pace.surge, len(rollout.replacement.new))
    if tight := [each for each in room.picture.quotas.get(room.pod.namespace, ()) if each.admits(room.pod) < surge]:
        effect = "its controller waits longer, up to many minutes, each time that a new pod is refused"
        snag = Snag.of([each.obstacle for each in tight], effect, Prospect.MAY_STALL)
        yield replace(snag, remedy="Raise the quota, or set maxSurge to 0.")
    if not rollout.layout.is_ample:
        yield from rivals_for(room)


def rivals_for(room: Room) -> Iterator[Snag]:
    """A pod that is waiting already may take the room that an old pod leaves."""
    picture, old = room.picture, [pod for pods in room.old_on.values() for pod in pods]
    owners, vacated = {pod.owner for pod in old}, room.nodes & picture.nodes.named(room.old_on)
    for rival in {pod.owner: pod for pod in picture.pods.on("") if pod.owner not in owners}.values():
        if not vacated & picture.nodes.eligible(rival.shape):
            continue
        its_room = Room(picture, rival.shape, old)
        for node in picture.nodes.names(its_room.nodes & vacated):
            if its_room.places(node) > its_room.places(node, room.old_on[node]):
                why = f"a pod of {rival.owner} is waiting for room too, and may take what an old pod leaves on {node}"
                yield Snag(Prospect.MAY_STALL, why, "Make room for both.")


def unready_pods(picture: Picture, workload: Workload) -> Iterator[Snag]:
    """They may only be starting, so the warning does not say that they have failed."""
    pods = picture.pods.owned_by(PodOwner.of_workload(workload))
    if unready := [pod.name for pod in pods if pod.node and not (pod.is_ready or picture.nodes.is_dead(pod.node))]:
        names = listing(unready, _MOST_PODS)
        why = f"it has pods that are not ready now ({names}), and its new pods may not become ready either"
        yield Snag(Prospect.MAY_STALL, why, "If they are only starting, wait for them. If not, find out why first.")


def spared_pods(rollout: ReplicaRollout, owner: PodOwner) -> Iterator[Snag]:
    """A StatefulSet also waits for the pods below its partition."""
    old = {pod.key for pod in rollout.replacement.old}
    if waiting := [pod.name for pod in rollout.room.picture.pods.on("") if pod.owner == owner and pod.key not in old]:
        why = f"it waits for {listing(waiting, _MOST_PODS)}, which it does not replace and which has no node"
        yield Snag(Prospect.MAY_STALL, why, "Find out first why that is.")


def blind_spots(picture: Picture, pod: PodShape, claims: Sequence[str]) -> Iterator[Snag]:
    """What could stop a rollout, and was not seen."""
    kinds = (NAMESPACE, LIMIT_RANGE, QUOTA, *(STORAGE_KINDS if claims else ()))
    if unread := [kind.plural for kind in kinds if not picture.has_read(kind, pod.namespace)]:
        yield Snag(Prospect.UNKNOWN, f"the nodes have room, but this account may not list {listing(unread)}", GRANT)
    if unbound := [name for name in claims if (pod.namespace, name) not in picture.claims]:
        yield Snag(Prospect.UNKNOWN, f"no volume is bound to the claim {listing(unbound, _MOST_PODS)} yet")


def later_trouble(rollout: ReplicaRollout) -> Iterator[Snag]:
    """Old pods count for the rules between pods, so a rollout can end in a state that could not be reached again."""
    if rollout.layout.rules and (later := rollout.from_scratch().snag()) and later.prospect is Prospect.STALLS:
        yield Snag(Prospect.FINISHES, f"a pod that is lost later may not be replaced: {later.why}", later.remedy)


def may_go_back(picture: Picture, workload: Workload, pod: PodShape) -> bool:
    """Whether the new template may be an earlier one, whose pods an unfinished rollout has left running."""
    pods = picture.pods.live_of(PodOwner.of_workload(workload))
    # A DaemonSet's controller gives each pod a node affinity of its own.
    shapes = (
        replace(each.shape, node_terms=pod.node_terms) if workload.kind == DAEMON_SET else each.shape for each in pods
    )
    return not is_on_one_revision(workload, pods) and any(placed_alike(shape, pod) for shape in shapes)


def with_hopes(
    picture: Picture, workload: Workload, pod: PodShape, snag: Snag, stalls_in: Callable[[Picture], bool]
) -> Forecast:
    """The forecast for a rollout that stalls unless room is made for it."""
    owner = PodOwner.of_workload(workload)

    def would_go_on_without(pods: Sequence[SeenPod]) -> bool:
        return bool(pods) and not stalls_in(picture.with_pods(gone=pods))

    def depends_on(movers: Iterable[SeenPod]) -> bool:
        others = [each for each in movers if each.owner != owner]
        is_drawn = any(term_matches(picture, term, each.shape) for term in pod.affinity for each in others)
        return is_drawn or would_go_on_without(others)

    def unless(hope: str, prospect: Prospect = Prospect.MAY_STALL) -> Forecast:
        return replace(snag.forecast(unless=hope), prospect=prospect)

    nodes = picture.nodes.names(picture.nodes.eligible(pod))
    neighbours = (each for node in nodes for each in picture.pods.on(node) if each.owner != owner)
    if pod.may_preempt and would_go_on_without([each for each in neighbours if each.shape.priority < pod.priority]):
        return unless("the scheduler evicts pods of lower priority, which it does even against their budgets")
    if depends_on(each for each in picture.pods if each.is_guess):
        return unless("the pods that move before it happen to land well")
    if depends_on(each for each in picture.pods if each.owner in picture.yet_to_roll):
        return unless("another workload of this task moves in time")
    if snag.is_tied_to_nodes:
        return snag.forecast()
    if picture.autoscaler:
        return unless(f"{picture.autoscaler} adds a node")
    if not picture.has_read(CONFIG_MAP):
        return unless("an autoscaler adds a node, which this account may not look up", Prospect.UNKNOWN)
    return snag.forecast()
