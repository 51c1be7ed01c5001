# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The requests to one group. The threads of all its members share one GroupManager."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..._core.data import Json
from ..._core.errors import ChangedSincePlan, InplaceError
from ..._core.waiting import SharedReading
from ..api.calls import RawCall, SdkCall
from ..api.client import ComputeClient, retry_on_conflict
from ..api.errors import ComputeError
from ..api.vm import short_name
from .group import Group, Member
from .template import Template


@dataclass(frozen=True, slots=True)
class Roster:
    members: dict[str, Member]  # By path.
    errors: list[Json]  # What `listErrors` holds, for all members and from days back.

    def errors_of(self, member: Member) -> list[Json]:
        named = (each for each in self.errors if each.get("instanceActionDetails", {}).get("instance") == member.link)
        return [each.get("error", {}) | {"time": each.get("timestamp")} for each in named]


def list_members(client: ComputeClient, group: Group) -> list[Member]:
    pages = client.pages(f"{group.path}/listManagedInstances", http="POST")
    return [Member(raw, group) for page in pages for raw in page.get("managedInstances", []) if "instance" in raw]


class GroupManager:
    """Points one group at templates and has it update members, in a way that the members' threads can share."""

    def __init__(self, client: ComputeClient, group: Group, timeout: float) -> None:
        self._client, self.group, self._timeout = client, group, timeout
        self.template = group.template  # Where this run last saw it or pointed it.
        self.has_gone_back = False
        self.roster = SharedReading(self._read_roster)
        self._steering = threading.Condition()
        self._advancing = 0

    def _read_roster(self) -> Roster:
        members = {member.path: member for member in list_members(self._client, self.group)}
        return Roster(members, list(self._client.items(f"{self.group.path}/listErrors")))

    def make(self, template: Template) -> None:
        if self._client.find(template.path) is None:
            try:
                collection = template.path.rpartition("/")[0]
                self._client.write(RawCall("insert", template.name, "POST", collection, template.body), self._timeout)
            except ComputeError as error:
                if error.status != 409:  # Another run has just made it.
                    raise
        if not (raw := self._client.find(template.path)) or not Template(raw).is_like(template):
            raise InplaceError(f"Read back, the template {template.name} is not as planned.")

    def point(self, template: str) -> None:
        """The fingerprint makes sure that no rollout starts under a policy that someone has only just set."""

        def patch() -> None:
            group = self.confirm(or_on=template)  # An earlier try may have got through.
            if group.template != template:
                version = {key: value for each in group.versions for key, value in each.items() if key == "name"}
                body = {
                    "instanceTemplate": template,
                    "versions": [version | {"instanceTemplate": template}],
                    "fingerprint": group.raw.get("fingerprint"),
                }
                self._client.write(RawCall("patch", group.name, "PATCH", group.path, body), self._timeout)

        failure = InplaceError(f"GCE accepted the template {short_name(template)}, but the group does not show it.")
        try:
            retry_on_conflict(patch)
        except ComputeError as error:
            failure = error
        if Group(self._client.get(self.group.path)).template != template:
            raise failure
        self.template = template

    def confirm(self, or_on: str = "") -> Group:
        """An update applies everything that is pending, so nothing may have become so since the plan."""
        now, planned = Group(self._client.get(self.group.path)), self.group
        is_as_planned = (now.id, now.config) == (planned.id, planned.config) and now.template in {self.template, or_on}
        if not is_as_planned or now.has_canary or now.is_proactive:
            raise ChangedSincePlan(
                f"the template, the all-instances configuration or the update policy of the group {planned.name}"
            )
        return now

    def apply(self, member: Member, least: str, most: str, got_through: Callable[[], bool]) -> None:
        """The group only stores the intent: the member changes afterwards, by an action from `least` to `most`."""
        call = SdkCall(
            "applyUpdatesToInstances",
            self.group.name,
            lambda sdk: sdk.apply_updates(self.group.path, member.link, least, most),
            got_through=got_through,
        )
        self._client.write(call, self._timeout)

    @contextmanager
    def going_forward(self) -> Iterator[None]:
        """Many members may be sent forward at once, but none while or after the group is pointed back."""
        with self._steering:
            if self.has_gone_back:
                raise InplaceError("It was left as it was, since another member failed and the group went back.")
            self._advancing += 1
        try:
            yield
        finally:
            with self._steering:
                self._advancing -= 1
                self._steering.notify_all()

    @contextmanager
    def going_back(self) -> Iterator[None]:
        """Waits until no member is being sent forward, and lets none be from then on."""
        with self._steering:
            self.has_gone_back = True
            self._steering.wait_for(lambda: not self._advancing)
            yield
