# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every write to one batch of workloads and their source, each entered in the ledger."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..._core.data import Json
from ..._core.errors import InplaceError
from ..._core.ledger import Ledger
from ..._core.plan import Change
from ..._core.text import listing
from ..api.client import KubernetesClient
from ..api.errors import KubernetesError, Unconfirmed
from ..api.resources import DEPLOYMENT, Resource
from ..api.writes import patch_fields, refreshed
from ..forecast.eligibility import eligibility_with
from ..workloads.kinds import Workload
from ..workloads.owners import has_our_fields
from ..workloads.rollout import is_observed
from .earlier_run import RESUMED
from .field_write import FieldWrite, joined, writes_to
from .fields import Place, PlacedValues
from .marker import marking, read_placement_marker
from .patching import disowning, replacing, taking_back, with_values
from .request import FieldEdit
from .source import Source
from .watch import RolloutWatch, Tracked
from .work import PlacementWork

_R = TypeVar("_R", bound=Resource)

_SEEN_SECONDS = 10


class BatchWriter:
    def __init__(self, client: KubernetesClient, ledger: Ledger, watch: RolloutWatch) -> None:
        self._client, self._ledger, self._watch, self._tracked = client, ledger, watch, watch.tracked
        self._run_id = str(uuid.uuid4())
        self._source = watch.tracked[0].work.source  # They all have the same one.
        markers = (each.work.resumed for each in self._tracked if each.work.resumed)
        self._source_written = next((marker.source_writes for marker in markers if marker.source_writes), ())
        self.has_written = False  # A field, by this run.

    def mark(self, tracked: Tracked) -> None:
        """Record the change before the source is written, since its operator may act on that at once."""
        work = tracked.work
        if not work.is_marked:
            return
        text = work.new_marker(self._run_id, work.workload, work.workload_writes).text(self._client.now())
        try:
            tracked.workload = self._patch(tracked.workload, partial(marking, text=text), [tracked])[1]
        except KubernetesError as error:
            if error.is_outage:
                raise
            self._ledger.warn(f"{work.workload} took no marker, so a run that is killed cannot be put back. {error}")

    def write_source(self, planned: Source) -> None:
        request = self._tracked[0].work.request

        def operations(resource: Resource) -> list[Json]:
            current = replace(planned, resource=resource)
            values = current.left_to_write(request)
            for place in values:
                _require_planned(
                    resource, place, request.edit_at(place), planned.effective(place), current.effective(place)
                )
            return replacing(resource, values)

        # The controller's answer to our marker would conflict with the operator's write, which is not always retried.
        self._wait_until_seen(self._tracked)
        before, after = self._patch(refreshed(self._client, planned.resource), operations, self._tracked)
        written = writes_to(before, replace(planned, resource=before).left_to_write(request))
        self._source_written = joined(self._source_written, written)
        self.has_written = True
        for tracked in self._tracked:
            tracked.has_been_given(tracked.work.workload_writes)
            self._ledger.applied(tracked.target, tracked.work.source_changes)
        self._disown(after)
        if replace(planned, resource=after).left_to_write(request):
            raise InplaceError(f"{after} did not keep what was written to it.")

    def write_workload(self, tracked: Tracked) -> None:
        work, planned, now = tracked.work, tracked.work.workload, self._client.now()
        if not work.workload_writes:
            return

        def operations(current: Workload) -> list[Json]:
            if not (values := work.left_to_write(current)):
                return []
            _require_as_safe(work, current, values)
            marker = work.new_marker(self._run_id, current, writes_to(current, values))
            return [
                *marking(current, marker.text(now) if work.is_marked else None),
                *replacing(current, values, work.places),
            ]

        before, tracked.workload = self._patch(tracked.workload, operations, [tracked])
        if before is tracked.workload:  # Its operator, or someone else, has made the change.
            tracked.has_been_given(
                writes_to(planned, {each.place: each.place.read(before) for each in work.workload_writes})
            )
        else:
            # What its operator has carried over counts too, so that a rollback takes back all of the change.
            by_operator = [each for each in work.workload_writes if work.source and each.is_whole_in(before)]
            tracked.has_been_given([*by_operator, *writes_to(before, work.left_to_write(before))])
            if work.source and work.left_to_operator(before):
                self._ledger.warn(
                    f"The operator of {work.source.resource} did not carry its {work.subject} over to {planned}, "
                    "so they were set there directly. The operator may overwrite them later."
                )
        self.has_written = True
        self._ledger.applied(tracked.target, work.workload_changes)
        self._watch.require_kept(tracked)

    def reinstate(self, tracked: Tracked, lacking: Callable[[Workload], PlacedValues]) -> None:
        """Set again what its operator has taken away."""
        patched = self._patch(tracked.workload, lambda now: replacing(now, lacking(now)), [tracked])
        tracked.workload = patched[1]

    def put_back(self) -> list[str]:
        """Take back each write, the source's first so that its operator pulls the same way. Returns what went wrong."""
        problems = []
        if self._source and self._source_written:
            try:
                self._disown(self._take_back(self._source.resource, self._source_written, self._tracked))
                for tracked in self._tracked:
                    self._ledger.reverted(tracked.target, tracked.work.source_changes)
            except InplaceError as error:
                problems.append(str(error))
        for tracked in self._tracked:
            self._ledger.say(tracked.target, f"putting the old {tracked.work.subject} back")
            try:
                if tracked.written:
                    tracked.workload = self._take_back(tracked.workload, tracked.written, [tracked])
            except InplaceError as error:
                problems.append(str(error))
        self.disown_workloads()
        return problems

    def enter_what_holds(self) -> None:
        """After a failure, have the ledger say of each change whether the workload, as last seen, has it."""
        for tracked in self._tracked:
            changes = tracked.work.workload_changes
            self._ledger.reverted(tracked.target, changes)
            live = {place.name: place.field.entries(place.read(tracked.workload)) for place in tracked.work.places}
            if held := [change for change in changes if _holds(change, live[change.property].values())]:
                self._ledger.applied(tracked.target, held)

    def disown_workloads(self) -> None:
        owned = [tracked for tracked in self._tracked if has_our_fields(tracked.workload)]
        # A second write while the Deployment controller records the start of a rollout makes it lose that record,
        # and the progress deadline then never passes.
        self._wait_until_seen(owned)
        for tracked in owned:
            tracked.workload = self._disown(tracked.workload)

    def unmark(self) -> None:
        """Remove the markers of this run, and of the run that it has taken over from."""
        for tracked in self._tracked:
            runs = {self._run_id, *([tracked.work.resumed.run] if tracked.work.resumed else [])}
            try:
                tracked.workload = self._patch(tracked.workload, partial(_unmarking, runs), [tracked])[1]
            except InplaceError as error:
                self._ledger.warn(f"The marker on {tracked.workload} was not removed; run the task again. {error}")
            else:
                if RESUMED in tracked.target.recovery:
                    self._ledger.applied(tracked.target, [RESUMED])

    def _wait_until_seen(self, which: Iterable[Tracked]) -> None:
        """Until the Deployment controller has answered the last write, which it does even for an annotation."""
        deployments = [tracked for tracked in which if tracked.workload.kind == DEPLOYMENT]
        with suppress(InplaceError):
            self._watch.poll(lambda each: is_observed(each.workload), deployments, _SEEN_SECONDS, interruptible=False)

    def _disown(self, resource: _R) -> _R:
        try:
            return patch_fields(self._client, resource, disowning)[1]
        except InplaceError as error:
            self._ledger.warn(f"The field's ownership on {resource} was not given back; run the task again. {error}")
            return resource

    def _take_back(self, resource: _R, writes: Sequence[FieldWrite], concerned: Sequence[Tracked]) -> _R:
        return self._patch(refreshed(self._client, resource), partial(taking_back, writes=writes), concerned)[1]

    def _patch(
        self, resource: _R, operations_for: Callable[[_R], list[Json]], concerned: Sequence[Tracked]
    ) -> tuple[_R, _R]:
        try:
            before, after = patch_fields(self._client, resource, operations_for)
        except Unconfirmed:
            self._wrote(concerned)
            raise
        if before is not after:
            self._wrote(concerned)
        return before, after

    def _wrote(self, concerned: Iterable[Tracked]) -> None:
        for tracked in concerned:
            self._ledger.wrote(tracked.target)


def _unmarking(runs: set[str], workload: Workload) -> list[Json]:
    marker = read_placement_marker(workload)
    return marking(workload, None) if marker and marker.run in runs else []


def _holds(change: Change, entries: Collection[str]) -> bool:
    return change.after in entries if change.after else change.before not in entries


def _require_as_safe(work: PlacementWork, current: Workload, values: PlacedValues) -> None:
    """Someone may have changed a field since the plan: one that is written, or one that also decides its nodes."""
    if all(place.read(current) == place.read(work.workload) for place in work.places):
        return
    for place in values:
        _require_planned(current, place, work.edit_at(place), place.read(work.workload), place.read(current))
    danger = eligibility_with(work.picture, current, with_values(current, values).template).refusal
    if danger and not work.request.allow_unschedulable:
        raise InplaceError(f"The placement of {current} has changed since the plan was made. {danger.text}")


def _require_planned(resource: Resource, place: Place, edit: FieldEdit, planned: Any, live: Any) -> None:
    """Merging again may keep what others added, but never do what the preview did not show."""
    unplanned = set(place.field.changes(live, edit.apply(live))) - set(
        place.field.changes(planned, edit.apply(planned))
    )
    if unplanned:
        entries = listing(sorted(str(each.before or each.after) for each in unplanned))
        raise InplaceError(f"{place.name} of {resource} has changed since the plan was made: {entries}. Preview again.")
