# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes to the Compute API. Whoever builds one chooses its route: through the SDK, or as raw JSON."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..._core.data import Json, present
from .vm import Vm

if TYPE_CHECKING:
    from google.cloud.compute_v1 import Operation

    from .sdk import ComputeSdk


@dataclass(frozen=True, slots=True)
class SdkCall:
    """A write whose body we build ourselves. `method` is the API's name for it, and `subject` what it changes."""

    method: str
    subject: str
    send: Callable[[ComputeSdk], Operation]
    by_name_of: Vm | None = None  # For a call that goes by a name. Before each try, this VM must still exist.
    disk: str = ""  # The path of the disk to read back, if the VM does not show the change.
    # For a call that takes no request id, whose repeat GCE would carry out too: whether a try has had its effect.
    got_through: Callable[[], bool] | None = None


@dataclass(frozen=True, slots=True)
class RawCall:
    """A write that copies live state or clears a field. The SDK drops fields that it lacks, and cannot send null."""

    method: str
    subject: str
    http: str
    path: str
    body: Json
    query: Json = field(default_factory=dict)
    disk: str = ""
    too_soon: str = ""  # If GCE takes the call only once in hours, what to say when it declines. It is not retried.


# pylint: disable-next=unsupported-binary-operation
Call = SdkCall | RawCall


def raw_setter(vm: Vm, method: str, body: Json, *, http: str = "POST", **query: str) -> RawCall:
    return RawCall(method, vm.name, http, f"{vm.path_by_id}/{method}", body, query)


def put_instance(vm: Vm, **fields: Any) -> RawCall:
    """For what has no setter. A field left out is deleted, so all that was read goes back, known to us or not."""
    disks = [{key: value for key, value in disk.items() if key != "initializeParams"} for disk in vm.disks]
    body = present(vm.raw | {"disks": disks} | fields)
    return RawCall("update", vm.name, "PUT", vm.path_by_id, body, {"mostDisruptiveAllowedAction": "REFRESH"})


def edit_metadata(vm: Vm, values: Mapping[str, str | None]) -> SdkCall:
    """Set these keys, remove those that are None, and send the other items back as they were read."""
    live = {item["key"]: item.get("value") for item in vm.raw.get("metadata", {}).get("items", [])}
    items = {key: value for key, value in live.items() if key not in values} | present(values)
    return SdkCall("setMetadata", vm.name, lambda sdk: sdk.set_metadata(vm, items))
