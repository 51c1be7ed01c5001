# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The playbook `undo`: from a record to the call that takes its run back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..module_utils._core.text import listing, printable, suggestion
from ._declarations import ModuleCall, NothingToDo, VariableError
from ._record import Record
from ._report_files import earlier_records

# The option of each module that takes the result `undo`.
LISTS = {
    "gce_fleet": "machines",
    "k8s_tolerations": "workloads",
    "k8s_placement": "workloads",
    "k8s_node_taints": "undo",
}
MOST_LINES = 10


def undo_call(values: Mapping[str, Any]) -> ModuleCall:
    source, record = _given_record(values)
    earlier = earlier_records(Path(source)) if "undo_record" in values else []
    hint = f" Earlier runs are kept beside it, as {listing(earlier)}." if earlier else ""
    if record.is_preview:
        raise VariableError(
            f"{source} is the record of a preview, which changed nothing. Give that of a real run.{hint}"
        )
    if record.applied and record.module not in LISTS:
        raise VariableError(_how_by_hand(record))
    entries = record.undo
    if "undo_only" in values:
        entries = _only(entries, [str(name) for name in values["undo_only"]])
    if not entries:
        raise NothingToDo(f"The run that {source} records changed nothing that could be taken back.{hint}")
    # The playbooks that write such a record allow it too, so their undo does not need more consent than they did.
    consent = {"allow_downtime": values.get("allow_downtime", True)} if record.module == "k8s_placement" else {}
    return ModuleCall(record.module, {LISTS[record.module]: entries, **consent})


def _given_record(values: Mapping[str, Any]) -> tuple[str, Record]:
    if ("undo_record" in values) == ("undo_text" in values):
        raise VariableError("Give either undo_record or undo_text, and not both.")
    if "undo_text" in values:
        return "undo_text", Record.of_text(values["undo_text"], "undo_text")
    path = Path(values["undo_record"]).expanduser()
    return str(path), Record.read(path)


def _only(entries: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[Mapping[str, Any]]:
    if not names:
        raise VariableError("undo_only is an empty list. Leave it out to take back the whole run.")
    changed = list(dict.fromkeys(entry["name"] for entry in entries))
    known = {name for entry in entries for name in _names_of(entry)}
    if unknown := [name for name in names if name not in known]:
        hint = suggestion(unknown[0], changed) or f" It changed {listing(changed) or 'nothing'}."
        raise VariableError(f"undo_only has {listing(unknown)}, which that run did not change.{hint}")
    return [entry for entry in entries if not _names_of(entry).isdisjoint(names)]


def _names_of(entry: Mapping[str, Any]) -> set[str]:
    """A bare name stands for all of its namesakes."""
    project, place, name = entry.get("project"), entry.get("zone") or entry.get("namespace"), entry["name"]
    return {name, f"{place}/{name}", *([f"{project}/{name}", f"{project}/{place}/{name}"] if project else [])}


def _how_by_hand(record: Record) -> str:
    """The state of a group or a cluster belongs to its owner, so going back is a change like any other."""
    names, lines = (dict.fromkeys(column) for column in zip(*record.applied, strict=True))
    return "\n".join(
        [
            f"undo cannot take back a run of {record.playbook}. Where the change can be reversed, run that playbook "
            f"again with the old values. It changed {listing(names)}:",
            *map(printable, list(lines)[:MOST_LINES]),
            *(["The record has the rest."] if len(lines) > MOST_LINES else []),
        ]
    )
