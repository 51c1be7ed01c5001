# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The end that every module's `main` shares: run the job, and hand Ansible the result."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from .cancel import watch_for_cancel
from .errors import InplaceError
from .gate import GateOptions
from .options import Params, require_short_text
from .report import Result, bare_result
from .run import Job, execute
from .text import readable

PROGRESS_FILE = "INPLACE_PROGRESS_FILE"
CALLER_WARNS = "INPLACE_CALLER_WARNS"  # A playbook or a role shows the warnings, with the names of its variables.


def run_job(module: Any, make_job: Callable[[Params], Job[Any]]) -> None:
    """Take a module that changes things down the one path, and exit. `make_job` parses the parameters."""

    def run(params: Params) -> Result:
        job, options = make_job(params), GateOptions.of(params)
        return execute(job, options, check_mode=module.check_mode, progress=progress, on_first_write=watch_for_cancel)

    answer(module, run, on_error=bare_result(datetime.now(UTC), module.check_mode))


def answer(module: Any, run: Callable[[Params], Result], *, on_error: Result | None = None) -> None:
    """Exit with what `run` returns."""
    try:
        require_short_text(module.params)
        result: Result = {"changed": False} | run(module.params)
    except InplaceError as error:
        result = {"changed": False, "failed": True, "msg": readable(str(error)), **(on_error or {})}
    if result.get("warnings") and "run" in result:  # For reports: ansible-core 2.22 shows no action plugin a warning.
        result["run"] |= {"warnings": list(dict.fromkeys(map(readable, result["warnings"])))}
        if os.environ.get(CALLER_WARNS):
            del result["warnings"]
    for warning in dict.fromkeys(result.pop("warnings", ())):
        module.warn(readable(warning))
    # Outside the `except`, or Ansible would attach a traceback.
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def progress(line: str) -> None:
    """Hand a line to the action plugin, which shows it at once."""
    # The file goes when Ansible is interrupted, and the work must outlive it.
    with suppress(KeyError, OSError), open(os.environ[PROGRESS_FILE], "a", encoding="utf-8") as file:
        file.write(f"{line}\n")
