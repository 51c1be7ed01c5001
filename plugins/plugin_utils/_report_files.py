# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Writes the files that `inplace_report` names."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._core.report import bare_result
from ._declarations import Declaration, VariableError
from ._record import Record, record_text
from ._report.render import render_report

RECORD = ".json"
FORMS = {".html": "html", ".md": "markdown", ".csv": "csv"}


@dataclass(frozen=True)
class ReportFiles:
    playbook: Declaration
    paths: Sequence[Path]

    @classmethod
    def prepare(cls, playbook: Declaration, given: Sequence[Any]) -> ReportFiles:
        """Raises VariableError, so that no run ends with nowhere to put its record."""
        paths = list(dict.fromkeys(Path(str(each).strip()).expanduser().absolute() for each in given))
        for path in paths:
            if path.suffix.lower() not in {*FORMS, RECORD}:
                raise VariableError(f"inplace_report has {path}, and each file must end in .html, .md, .csv or .json.")
        for path in paths:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() or not os.access(path if path.exists() else f"{path.parent}/", os.W_OK):
                raise VariableError(f"inplace_report has {path}, which cannot be written. Nothing was changed.")
        return cls(playbook, paths)

    def write(self, module: str, result: dict[str, Any], check_mode: bool) -> None:
        """A file that cannot be written makes the result a failure, which still says what was changed."""
        whole = {"changed": False} | bare_result(datetime.now(UTC), check_mode) | result
        for path in self.paths:
            try:
                self._write(path, module, whole)
            except OSError as error:
                problem = f"The report {path} could not be written: {error.strerror}."
                result |= {"failed": True, "msg": f"{result.get('msg', '')}\n{problem}".strip()}

    def _write(self, path: Path, module: str, result: Mapping[str, Any]) -> None:
        if form := FORMS.get(path.suffix.lower()):
            text = render_report([result], form, self.playbook.title)
        else:
            _keep_earlier_record(path)
            text = record_text(self.playbook.name, module, result)
        path.write_text(text, encoding="utf-8", newline="")
        Display().display(f"Wrote {path}")


def earlier_records(path: Path) -> list[str]:
    """The names under which the records that had this path before are kept, the latest first."""
    kept = path.parent.glob(f"{glob.escape(path.stem)}.*T*Z{glob.escape(path.suffix)}")
    return sorted((each.name for each in kept), reverse=True)


def _keep_earlier_record(path: Path) -> None:
    """It may be the only way to take its run back, so it is renamed and not overwritten."""
    with suppress(VariableError):
        earlier = Record.read(path)
        if earlier.applied:
            kept = path.rename(path.with_stem(f"{path.stem}.{earlier.started:%Y%m%dT%H%M%SZ}"))
            Display().display(f"Kept the record of an earlier run as {kept}")
