# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keeps the marker on a VM for the length of a restart, so that other runs keep off and the next one can recover."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from ..._core.data import Json
from ..._core.errors import InplaceError, LeftDown
from ..._rolling.guards import Guard, Outcome, RestartContext
from ..api.calls import Call, edit_metadata
from ..api.vm import STOPPED, Vm
from ..marker import MARKER_KEY, Marker, read_marker
from .editor import VmEditor

_LEASE_VARIABLE = "INPLACE_LEASE_SECONDS"


@dataclass(frozen=True, slots=True)
class LeaseTiming:
    """How long a marker holds its VM. Tests shorten it through the environment."""

    lasts: timedelta = timedelta(seconds=60)

    @classmethod
    def from_environment(cls) -> LeaseTiming:
        seconds = os.environ.get(_LEASE_VARIABLE)
        return cls(timedelta(seconds=float(seconds))) if seconds else cls()

    @property
    def renewed_every(self) -> timedelta:
        """So a renewal can be held up for twice this long before the marker expires."""
        return self.lasts / 3

    @property
    def longest_idle(self) -> timedelta:
        """From the stop to the start a run sends one call after another. A longer gap means that it has died."""
        return self.lasts / 4


class Lease(Guard[None]):
    """The outermost guard of one restart: `enter` writes the marker, and `exit` removes it.

    It touches only the marker of its own run, and that of the dead run which it `inherits`.
    """

    name = "marker"

    def __init__(self, editor: VmEditor, marker: Marker, timing: LeaseTiming, inherits: str = "") -> None:
        self._editor, self._marker, self._timing, self._inherits = editor, marker, timing, inherits
        self._inherited_text = editor.vm.metadata.get(MARKER_KEY) if inherits else None

    def enter(self, step: None, context: RestartContext) -> None:
        try:
            self._editor.write(self._stamp)
        except InplaceError:
            self._editor.settle(operations=True)  # Or `exit` could miss a marker that is still on its way.
            raise
        self.confirm()

    def exit(self, step: None, outcome: Outcome, context: RestartContext) -> None:
        self._editor.refresh()
        if self.is_on_vm and outcome.restarted and not outcome.stays_down:
            self._editor.require_running()
        self._editor.write(lambda vm: edit_metadata(vm, {MARKER_KEY: None}) if self.is_on_vm else None)
        if self.is_on_vm:
            raise InplaceError(f"GCE accepted the removal of the metadata key {MARKER_KEY}, but it is still there.")

    @property
    def is_on_vm(self) -> bool:
        """As the VM was last read."""
        found = read_marker(self._editor.vm)
        return found is not None and found.run == self._marker.run

    def confirm(self) -> None:
        """Without the marker, a kill would leave the VM stopped for good."""
        if not self.is_on_vm:
            raise InplaceError(f"The metadata key {MARKER_KEY} did not stay on the VM. Is another run at work on it?")

    def remember(self, guard: str, state: Json) -> None:
        with self._editor.lock:
            self._marker = replace(self._marker, guards={**self._marker.guards, guard: state})
            self._editor.write(self._stamp)

    def recall(self, guard: str) -> Json:
        return self._marker.guards.get(guard, {})

    def withdraw(self) -> None:
        """Leave the VM as it was before `enter`."""
        self._editor.write(lambda vm: edit_metadata(vm, {MARKER_KEY: self._inherited_text}) if self.is_on_vm else None)

    def write_again(self) -> None:
        """For a VM that has lost its marker to its group's update."""
        self._editor.write(lambda vm: None if MARKER_KEY in vm.metadata else self._stamp(vm))

    def renew(self) -> None:
        """Put off the expiry. If that fails the run goes on, and the next renewal may succeed."""
        with suppress(InplaceError), self._editor.lock:
            self._editor.refresh()
            self._editor.write(lambda vm: self._stamp(vm) if self.is_on_vm else None)

    @contextmanager
    def held(self, *, renewing: bool) -> Iterator[None]:
        """Hold the VM, `renewing` the marker if there are guards to wait for. A VM that is left down is given up."""
        try:
            with self._renewing() if renewing else nullcontext():
                yield
        except LeftDown:
            self.give_up()
            raise

    @contextmanager
    def _renewing(self) -> Iterator[None]:
        ended = threading.Event()

        def keep_renewing() -> None:
            while not ended.wait(self._timing.renewed_every.total_seconds()):
                self.renew()  # While the VM is down, this waits for the editor's lock.

        thread = threading.Thread(target=keep_renewing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def give_up(self) -> None:
        """Leave the marker with no expiry, so that the next run need not wait for it."""

        def given_up(vm: Vm) -> Call | None:
            # A start that did not last must not look like someone else's.
            last_start = vm.last_start if vm.power == STOPPED else self._marker.last_start
            marker = replace(self._marker, time=self._editor.client.clock.now(), expires=None, last_start=last_start)
            return edit_metadata(vm, {MARKER_KEY: marker.text()}) if self.is_on_vm else None

        with suppress(InplaceError):
            self._editor.refresh()
            self._editor.write(given_up)

    def _stamp(self, vm: Vm) -> Call:
        if (found := read_marker(vm)) and found.run not in {self._marker.run, self._inherits}:
            raise InplaceError("Another run has begun to restart it since the plan. Wait for that one to end.")
        now = self._editor.client.clock.now()
        self._marker = replace(self._marker, time=now, expires=now + self._timing.lasts)
        return edit_metadata(vm, {MARKER_KEY: self._marker.text()})
