# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keeps a task's secrets out of its result and of the system log."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule, heuristic_log_sanitize

from .options import OptionSpec, Params, why_misshapen
from .text import HIDDEN


class DiscreetModule(AnsibleModule):  # type: ignore[misc]
    """An AnsibleModule that shows its parameters only as `without_secrets` returns them, even if they are invalid.

    `no_log` does not suit every secret: it blanks each copy of the value anywhere in the result, such as the project
    in every id, and it misses a value of several lines in the system log.
    """

    params: dict[str, Any]

    def __init__(
        self,
        without_secrets: Callable[[Params], dict[str, Any]],
        argument_spec: OptionSpec,
        why_unsupported: Callable[[Params], str] = lambda params: "",
    ) -> None:
        """`why_unsupported` may have better words than Ansible for a parameter that the module does not take."""
        self._without_secrets, self._why_unsupported = without_secrets, why_unsupported
        self._argument_spec, self._why_misshapen = argument_spec, ""
        self._no_log_names = {
            name
            for option, spec in argument_spec.items()
            if spec.get("no_log")
            for name in (option, *spec.get("aliases", ()))
        }
        try:
            super().__init__(argument_spec=argument_spec, supports_check_mode=True)
        except TypeError:
            # Ansible's own check crashes on a number or a boolean for an option that has suboptions.
            if self._why_misshapen:
                self.params |= dict.fromkeys(self._no_log_names & self.params.keys(), HIDDEN)
                self.fail_json(self._why_misshapen)
            raise

    def _load_params(self) -> None:
        """Look before Ansible's check, which drops a misshapen entry and quotes it, even if it is a secret."""
        super()._load_params()
        self._why_misshapen = why_misshapen(self.params, self._argument_spec)

    def log(self, msg: str, log_args: Mapping[str, Any] | None = None) -> None:
        """Ansible passes `log_args` with the one message that lists the parameters, so that is written afresh."""
        if log_args is not None:
            shown = self._without_secrets(self.params) | dict.fromkeys(self._no_log_names & self.params.keys(), HIDDEN)
            pairs = (f"{name}={heuristic_log_sanitize(str(value))}" for name, value in shown.items())
            msg = f"Invoked with {' '.join(pairs)}"
        super().log(msg)

    def exit_json(self, **result: Any) -> None:
        self.params = self._without_secrets(self.params)
        super().exit_json(**result)

    def fail_json(self, msg: str, **result: Any) -> None:
        if msg.startswith("Unsupported parameters"):
            msg = self._why_unsupported(self.params) or msg
        self.params = self._without_secrets(self.params)
        super().fail_json(msg=self._why_misshapen or msg, **result)
