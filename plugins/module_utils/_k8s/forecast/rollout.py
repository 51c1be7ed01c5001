# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Will a rollout finish? This is the way into the package, in which only `read.py` does I/O.

    picture = read_picture(client, workloads)                    # read.py: once for a task; a 403 is no error
    for workload, template in edits:                             # in the order in which they will roll
        nodes = eligibility_with(picture, workload, template)    # eligibility.py: gained and lost, or none left
        forecast = forecast_rollout(picture, workload, template)
        picture = after_rollout(picture, workload, template)     # the next one gets the room that this one leaves
    crowded_out(picture_as_read, edits, at_once)                 # crowding.py: who lacks room if they roll together

A `template` is a whole pod template, with `metadata` and `spec`. It may differ from the workload's own in tolerations,
node selector and node affinity. If it does not differ, the forecast is that of a restart. To forecast a second
change to one workload, pass the workload as the first change left it.

For taints and evictions, `what_if.py` has these, in which `nodes` are names:

    impacts_of_taints(picture, nodes, taints, workloads)         # by owner: who is stranded, and which pods go
    pods_removed_by(picture, nodes, taints)
    after_taints(picture, nodes, add, remove)
    after_evictions(picture, pods)                               # their owners replace them where there is room

Inside, `admission` makes the new pod of the template, `room` and `rules` are the scheduler's filters, `layout` and
`search` try each order of events, `replicas` and `daemons` are the controllers, and `doubts` has the last word.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..api.resources import DAEMON_SET, POD
from ..workloads.kinds import Workload
from ..workloads.rollout import why_pods_stay
from .admission import admitted_forms, admitted_pod, eligible_nodes
from .availability import fewest_available
from .created import PodTemplate
from .daemons import DaemonRollout
from .doubts import (
    GRANT,
    blind_spots,
    later_trouble,
    may_go_back,
    risks_of_replicas,
    rivals_for,
    spared_pods,
    unready_pods,
    with_hopes,
)
from .eligibility import unknown_placement
from .picture import NAMESPACE, Picture
from .pods import PodOwner
from .prospect import Forecast, Prospect, Snag
from .replicas import Replacement, ReplicaRollout, held_up_by_outage
from .seating import after_replacement
from .shapes import PodShape


def forecast_rollout(picture: Picture, workload: Workload, template: PodTemplate) -> Forecast:
    return replace(_forecast(picture, workload, template), min_available=fewest_available(picture, workload, template))


def after_rollout(picture: Picture, workload: Workload, template: PodTemplate) -> Picture:
    """The cluster once the workload's pods have been replaced. One that finds no room is left waiting."""
    if not picture.has_nodes or (why_pods_stay(workload) and workload.kind != DAEMON_SET):
        return picture
    owner, pod = PodOwner.of_workload(workload), admitted_pod(picture, workload, template)
    picture = replace(picture, yet_to_roll=picture.yet_to_roll - {owner})
    if workload.kind != DAEMON_SET:
        return after_replacement(picture, owner, pod, Replacement.of(picture, workload))
    rollout = DaemonRollout(picture, workload, pod, eligible_nodes(picture, workload, template))
    return rollout.after(renews=not why_pods_stay(workload))


def _forecast(picture: Picture, workload: Workload, template: PodTemplate) -> Forecast:
    if why_pods_stay(workload):
        return Forecast(Prospect.FINISHES)
    if unknown := unknown_placement(workload, picture):
        return Snag(Prospect.UNKNOWN, unknown).forecast()
    if not picture.has_read(POD):
        return Snag(Prospect.UNKNOWN, "this account may not list the pods of all namespaces", GRANT).forecast()
    forms = admitted_forms(picture, workload, template)
    forecasts = [_forecast_for(picture, workload, template, pod) for pod in forms]
    if len({each.prospect for each in forecasts}) == 1:
        return forecasts[0]
    worst = next(each for each in forecasts if each.prospect is not Prospect.FINISHES)
    why = "that depends on what admission does to a new pod, which its running pods do not show"
    return Snag(Prospect.UNKNOWN, why, f"In one case: {worst.text}").forecast()


def _forecast_for(picture: Picture, workload: Workload, template: PodTemplate, pod: PodShape) -> Forecast:
    def first_snag(cluster: Picture) -> Snag | None:
        return next(_snags(cluster, workload, template, pod), None)

    def stalls_in(cluster: Picture) -> bool:
        return (found := first_snag(cluster)) is not None and found.prospect is Prospect.STALLS

    if (snag := first_snag(picture)) is None:
        return Forecast(Prospect.FINISHES)
    if snag.prospect is Prospect.STALLS and may_go_back(picture, workload, pod):
        why = "an earlier rollout is unfinished, and those of its pods that are placed as asked may simply stay"
        return Snag(Prospect.UNKNOWN, why).forecast()
    if snag.prospect is Prospect.STALLS and snag.is_lack_of_room:
        return with_hopes(picture, workload, pod, snag, stalls_in)
    return snag.forecast()


def _snags(picture: Picture, workload: Workload, template: PodTemplate, pod: PodShape) -> Iterator[Snag]:
    """The first one decides."""
    if pod.unmodelled:
        yield Snag(Prospect.UNKNOWN, f"its pods have {pod.unmodelled}, which is not modelled")
    scopes = (term.namespace_selector for term in (*pod.affinity, *pod.anti_affinity))
    if not picture.has_read(NAMESPACE) and any(scope and scope.requirements for scope in scopes):
        yield Snag(Prospect.UNKNOWN, "its affinity selects namespaces, which this account may not list", GRANT)
    if pod.rejection:
        yield Snag.of([pod.rejection], "no new pod can be created")
    if workload.kind == DAEMON_SET:
        daemons = DaemonRollout(picture, workload, pod, eligible_nodes(picture, workload, template))
        yield from filter(None, [daemons.snag()])
        yield from rivals_for(daemons.room)
        yield from unready_pods(picture, workload)
        yield from blind_spots(picture, pod, pod.claims)
        return
    yield from filter(None, [held_up_by_outage(picture, workload)])
    rollout = ReplicaRollout(picture, pod, Replacement.of(picture, workload))
    yield from filter(None, [rollout.snag()])
    yield from risks_of_replicas(rollout)
    yield from spared_pods(rollout, PodOwner.of_workload(workload))
    yield from unready_pods(picture, workload)
    own_claims = (name for each in rollout.replacement.new for name in each.claims)
    yield from blind_spots(picture, pod, [*pod.claims, *own_claims])
    yield from later_trouble(rollout)
