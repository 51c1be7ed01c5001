# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one door to the Compute API. Reads are raw JSON, and each write takes the route that its `Call` declares."""

from __future__ import annotations

import importlib.util
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

from ..._core.data import Json
from ..._core.errors import InplaceError, MissingLibrary, WaitTimeout
from ..._core.waiting import wait_for
from .calls import Call, RawCall, SdkCall
from .clock import ServerClock
from .credentials import google_credentials, is_passing_sign_in_failure, sign_in_failure
from .errors import ComputeError, GarbledAnswer, OperationFailed, from_response, is_transient, says_too_soon
from .sign_in import GoogleSignIn
from .vm import resource_path

try:
    import requests
    from google.api_core import exceptions as api_errors
    from google.api_core.retry import Retry
    from google.auth import exceptions as auth_errors
    from google.auth.transport.requests import AuthorizedSession, Request
except ImportError:
    _HAS_LIBRARIES = False
else:
    _HAS_LIBRARIES = True

_T = TypeVar("_T")
_CONNECT_SECONDS, _READ_SECONDS = 10, 60
_LONGEST_WAIT = 130  # GCE holds a `wait` for up to two minutes.
_RETRY_SECONDS = 120  # Rate quotas refill on the minute.
_LONGEST_RETRY_PAUSE = 8  # Well under the time for which a run may leave a stopped VM idle; see LeaseTiming.
_FIRST_CONTACT_SECONDS = 5  # An endpoint that has never answered is more likely wrong than busy.
_EFFECT_SECONDS = 5  # How long a call whose answer was lost is given to show that it arrived.
_MOST_CONFLICTS = 10


class ComputeClient:
    """Safe to share among threads. Paths begin at `projects/`. Every request rides out a passing outage."""

    def __init__(self, sign_in: GoogleSignIn, *, writes: bool = True) -> None:
        # A preview must fail where the real run would, but need not pay for importing the SDK.
        if not _HAS_LIBRARIES or (writes and not importlib.util.find_spec("google.cloud.compute_v1")):
            raise MissingLibrary("google-cloud-compute")
        self.endpoint, self._sign_in = sign_in.endpoint, sign_in
        self._credentials, default_project = google_credentials(sign_in)
        self.project: str = sign_in.project or default_project
        self.clock = ServerClock()
        self._retry = Retry(self._is_passing, initial=0.5, maximum=_LONGEST_RETRY_PAUSE, timeout=_RETRY_SECONDS)
        self._per_thread = threading.local()
        self._token_lock = threading.Lock()
        self._born = time.monotonic()
        self._has_answered = False

    def get(self, path: str, **query: Any) -> Json:
        return self._through_outage(f"read {path}", lambda: self._raw("GET", path, query))

    def ask(self, path: str, question: Json) -> Json:
        """A read that the API takes as a POST."""
        return self._through_outage(f"read {path}", lambda: self._raw("POST", path, {}, question))

    def get_beta(self, path: str, **query: Any) -> Json:
        return self._through_outage(f"read {path}", lambda: self._raw("GET", path, query, version="beta"))

    def find(self, path: str) -> Json | None:
        """The resource, or None if there is none."""
        try:
            return self.get(path)
        except ComputeError as error:
            if error.status == 404:
                return None
            raise

    def pages(self, path: str, *, http: str = "GET", body: Json | None = None, **query: Any) -> Iterator[Json]:
        while True:
            page = self._through_outage(f"list {path}", lambda: self._raw(http, path, query, body))
            yield page
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        return (item for page in self.pages(path, **query) for item in page.get("items", []))

    def everywhere(self, project: str, kind: str, silent: set[str], **query: Any) -> Iterator[Json]:
        """A project's resources in all zones and regions. Those places that did not answer are added to `silent`."""
        for page in self.pages(f"projects/{project}/aggregated/{kind}", returnPartialSuccess="true", **query):
            silent.update(place.rpartition("/")[2] for place in page.get("unreachables", []))
            for place, found in page.get("items", {}).items():
                if found.get("warning", {}).get("code") == "UNREACHABLE":
                    silent.add(place.rpartition("/")[2])
                yield from found.get(kind, [])

    def write(self, call: Call, timeout: float, request_id: str = "") -> None:
        """Send a call, wait for its operation, and look inside."""
        doing = f"call {call.method} on {call.subject}"
        operation = self._deliver(call, request_id or str(uuid.uuid4()), timeout, doing)
        if operation is None:
            return
        deadline = time.monotonic() + timeout
        finished = wait_for(
            lambda: self._finished(operation, deadline, doing),
            timeout,
            f"GCE did not finish {call.method} within {timeout:g} s (wait_timeout).",
            longest=2,
        )
        if "error" in finished:
            _check_not_too_soon(call, str(finished["error"]))
            raise OperationFailed(call.method, finished)

    def _deliver(self, call: Call, request_id: str, timeout: float, doing: str) -> Json | None:
        """The call's operation, or None if its answer was lost and its effect has been seen instead.

        A repeat has the same id, so GCE ignores it. A call that takes no id is repeated only if it has had no effect.
        """
        is_repeat = False

        def attempt() -> Json | None:
            nonlocal is_repeat
            if is_repeat and _got_through(call, timeout, doing):
                return None
            is_repeat = True
            return self._send(call, request_id)

        return self._through_outage(doing, attempt)

    def _send(self, call: Call, request_id: str) -> Json:
        if isinstance(call, RawCall):
            try:
                operation = self._raw(call.http, call.path, call.query | {"requestId": request_id}, call.body)
            except requests.HTTPError as error:
                _check_not_too_soon(call, error.response.text)
                raise
        else:
            from .sdk import ComputeSdk

            if call.by_name_of:
                self._raw("GET", call.by_name_of.path_by_id, {})
            if not hasattr(self._per_thread, "sdk"):
                self._per_thread.sdk = ComputeSdk(self._credentials, self.endpoint)
            operation = self._per_thread.sdk.send(call, request_id)
        if not operation.get("selfLink"):
            raise GarbledAnswer
        return operation

    def _finished(self, operation: Json, deadline: float, doing: str) -> Json | None:
        # Never the SDK's own polling, which ignores the endpoint.
        def wait() -> Json:
            seconds = min(max(deadline - time.monotonic(), 1), _LONGEST_WAIT)
            try:
                return self._raw("POST", f"{resource_path(operation['selfLink'])}/wait", {}, seconds=seconds)
            except requests.ReadTimeout:
                return operation

        if operation.get("status") == "DONE":
            return operation
        try:
            latest = self._through_outage("follow the operation", wait)
        except ComputeError as error:  # Not GCE's answer to the call, which is under way.
            raise InplaceError(f"{error} It was to {doing}.") from None
        return latest if latest.get("status") == "DONE" else None

    def _raw(
        self,
        http: str,
        path: str,
        query: Json,
        body: Json | None = None,
        seconds: float = _READ_SECONDS,
        version: str = "v1",
    ) -> Json:
        if not hasattr(self._per_thread, "session"):
            self._per_thread.session = session = AuthorizedSession(self._credentials)
            # Read the proxy and CA settings once, not for each request.
            settings = session.merge_environment_settings(self.endpoint, {}, None, None, None)
            session.proxies, session.verify, session.trust_env = settings["proxies"], settings["verify"], False
        with self._token_lock:  # One token for all threads.
            if not self._credentials.valid:
                self._credentials.refresh(Request())
        url = f"{self.endpoint}/compute/{version}/{quote(path, safe='/:')}"
        response = self._per_thread.session.request(
            http, url, params=query, json=body, timeout=(_CONNECT_SECONDS, seconds)
        )
        response.raise_for_status()
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise GarbledAnswer
        self._has_answered = True
        self.clock.observe(response.headers.get("Date", ""))
        return answer

    def _through_outage(self, doing: str, attempt: Callable[[], _T]) -> _T:
        try:
            answer: _T = self._retry(attempt)()
        except api_errors.RetryError as error:
            raise self._explained(doing, error.cause) from error
        except (api_errors.GoogleAPICallError, auth_errors.GoogleAuthError, OSError, GarbledAnswer) as error:
            raise self._explained(doing, error) from error
        return answer

    def _is_passing(self, error: Exception) -> bool:
        if (response := getattr(error, "response", None)) is not None:
            return is_transient(response.status_code, response.text)
        dropped = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError, GarbledAnswer)
        if isinstance(error, (*dropped, auth_errors.TransportError)) or is_passing_sign_in_failure(error):
            return self._has_answered or time.monotonic() - self._born < _FIRST_CONTACT_SECONDS
        return False

    def _explained(self, doing: str, error: Any) -> InplaceError:
        acting = self._sign_in.impersonation
        if (response := getattr(error, "response", None)) is not None:
            return from_response(doing, response.status_code, response.text, acting.account if acting else "")
        if isinstance(error, auth_errors.RefreshError | auth_errors.OAuthError):
            return sign_in_failure(error, self._sign_in)
        cause: BaseException = error
        while not isinstance(cause, GarbledAnswer) and (deeper := cause.__cause__ or cause.__context__):
            cause = deeper
        where, check = self.endpoint, "api_endpoint"
        if isinstance(error, auth_errors.GoogleAuthError):
            where, check = "Google's sign-in service", "iam_credentials_endpoint" if acting else "the credential"
        return InplaceError(
            f"Could not {doing}: no usable answer from {where} ({cause}). Check {check} and the network."
        )


def _got_through(call: Call, timeout: float, doing: str) -> bool:
    if not (isinstance(call, SdkCall) and call.got_through):
        return False
    try:
        return wait_for(call.got_through, min(timeout, _EFFECT_SECONDS), "")
    except WaitTimeout:
        return False
    except ComputeError as error:  # Not GCE's answer to the call, which may be under way.
        raise InplaceError(f"{error} It was to see whether the request to {doing} had arrived.") from None


def _check_not_too_soon(call: Call, answer: str) -> None:
    if isinstance(call, RawCall) and call.too_soon and says_too_soon(answer):
        raise ComputeError(call.too_soon, HTTPStatus.TOO_MANY_REQUESTS) from None


def retry_on_conflict(write: Callable[[], None], read_again: Callable[[], object] = lambda: None) -> None:
    """Call `write` until no other writer gets in first. It must build its call anew from what was last read."""
    for conflicts in range(1, _MOST_CONFLICTS + 1):
        try:
            return write()
        except ComputeError as error:
            if not error.is_stale or conflicts == _MOST_CONFLICTS:
                raise
        time.sleep(random.uniform(0, 0.1 * conflicts))
        read_again()
    return None
