# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A task's options as plain data: what it asks of each selection of workloads."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ..._core.errors import InplaceError
from ..._core.options import MOST_THREADS, Params, at_least, concurrency_of
from ..._core.text import listing
from ..api.resources import FieldPath
from ..workloads.parse import WorkloadQuery, each_entry, parse_object_name, parse_workload_query
from .entries import parse_placement_edit
from .fields import POD_FIELDS, TOLERATIONS, Place
from .premise import WorkloadPremise
from .request import PlacementEdit, PlacementRequest, SourceQuery

Requests = tuple[tuple[WorkloadQuery, PlacementRequest], ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacementOptions:
    requests: Requests
    concurrency: int
    max_parallel: int | None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, params: Params, *, is_strict: bool) -> PlacementOptions:
        entries = each_entry(params)
        offered = [field.option for field in POD_FIELDS if field.option in params]
        named = (entry[option] for entry in entries for each in offered for option in (each, f"remove_{each}"))
        nothing = f"No {listing(offered).replace(' and ', ' or ')} were given, so there is nothing to change."
        return cls(
            requests=tuple(
                (parse_workload_query(entry), parse_placement_request(entry, is_strict=is_strict)) for entry in entries
            ),
            concurrency=concurrency_of(params),
            max_parallel=None
            if params["max_parallel"] is None
            else min(at_least(params, "max_parallel", 1), MOST_THREADS),
            warnings=(nothing,) if all(value is None for value in named) else (),
        )


def parse_placement_request(options: Params, *, is_strict: bool = True) -> PlacementRequest:
    """Unless it `is_strict`, a task that does not wait may begin a rollout that will stall, as 1.0.0 let it."""
    edit, wait = parse_placement_edit(options), options["wait"] is not False
    source = _parse_source(options["source"]) if options.get("source") else None
    places = [field.option for field in POD_FIELDS] + [place.name for place in (source.places if source else ())]
    premise = WorkloadPremise.of(options, places)
    if source and premise.source_uid:  # An undo names just the places that were written.
        source = replace(source, rejoins_fallback=True)
    elif source:
        _require_places(source, edit)
    return PlacementRequest(
        edit=edit,
        source=source,
        premise=premise,
        wait=wait,
        timeout=at_least(options, "wait_timeout", 1),
        rollback=options["rollback"] is not False,
        allow_unschedulable=bool(options["allow_unschedulable"]),
        allow_stall=bool(options["allow_unschedulable"]) or not (wait or is_strict),
        allow_downtime=not is_strict if options.get("allow_downtime") is None else options["allow_downtime"],
    )


def _parse_source(source: Params) -> SourceQuery:
    api_version = source["api_version"].strip()
    if not re.fullmatch(r"[a-z0-9][-.a-z0-9]*/[a-z0-9]+", api_version):
        raise InplaceError(f"source.api_version must be a group and a version, as in example.com/v1: {api_version!r}.")
    places = dict.fromkeys(
        Place.in_source(_parse_path(text), field)
        for field in POD_FIELDS
        for text in source.get(field.source_option) or ()
    )
    if not places:
        paths = listing(field.source_option for field in POD_FIELDS if field.source_option in source)
        raise InplaceError(f"source names no field in {paths}. Give a path such as spec.tolerations.")
    if len({place.root for place in places}) < len(places):
        raise InplaceError("source gives one path for two different fields. Each has its own, as in spec.nodeSelector.")
    for option in ("timeout", "settle_time"):
        if (source.get(option) or 0) < 0:
            raise InplaceError(f"source.{option} must be at least 0.")
    name, namespace, fallback = map(source.get, ("name", "namespace", "fallback_path"))
    return SourceQuery(
        api_version=api_version,
        kind=source["kind"].strip(),
        name=None if name is None else parse_object_name("source.name", name),
        namespace=None if namespace is None else parse_object_name("source.namespace", namespace),
        places=tuple(places),
        fallback=None if fallback is None else Place.in_source(_parse_path(fallback), TOLERATIONS),
        timeout=source["timeout"],
        optional=source["optional"],
        settle_time=source.get("settle_time"),
        allow_other_changes=source.get("allow_other_changes") is not False,
        allow_loss_at_restart=source.get("allow_loss_at_restart") is not False,
    )


def _parse_path(text: str) -> FieldPath:
    # The character set also keeps each part safe inside a JSON pointer.
    if not re.fullmatch(r"\.?[\w-]+(\.[\w-]+)+", text.strip()):
        raise InplaceError(f"{text!r} is not a path for source. Join field names with dots, as in spec.tolerations.")
    return tuple(text.strip().lstrip(".").split("."))


def _require_places(source: SourceQuery, edit: PlacementEdit) -> None:
    for field in POD_FIELDS:
        if edit.of(field) and not any(place.field == field for place in source.places):
            raise InplaceError(
                f"The task changes {field.option}, and source has no {field.source_option}, so the operator could undo "
                f"that. Give it, as in spec.{field.name}. If {source.kind} has no such field, leave source out."
            )
