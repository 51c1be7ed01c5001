# Copyright (c) The inplace.infra maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Shows a module's progress while it runs. A module's own output arrives only when it ends."""

from __future__ import annotations

import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType
from typing import IO

from ansible.utils.display import Display

POLL_SECONDS = 0.1
_LONGEST_LINE_SECONDS = 2  # If the playbook has gone, a line may never be taken.
_SENDING = threading.RLock()  # Ctrl-C arrives twice, so one handler can run inside the other.


@contextmanager
def progress_file() -> Iterator[str]:
    """The path of a file whose lines are displayed as they are appended."""
    finished = threading.Event()
    with tempfile.NamedTemporaryFile(prefix="inplace-progress-") as file, _signals_between_lines():
        follower = threading.Thread(target=follow, args=(file, finished), daemon=True)
        follower.start()
        try:
            yield file.name
        finally:
            finished.set()
            follower.join()


def follow(file: IO[bytes], finished: threading.Event) -> None:
    unfinished = b""
    last_pass = False
    while not last_pass:
        last_pass = finished.wait(POLL_SECONDS)
        *lines, unfinished = (unfinished + file.read()).split(b"\n")
        for line in lines:
            with _SENDING:
                Display().display(line.decode(errors="replace"))


@contextmanager
def _signals_between_lines() -> Iterator[None]:
    """Ansible ends a worker at once on a signal. One that is sending a line would leave the playbook's queue locked."""
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, partial(_after_the_line, handler))
                stack.callback(signal.signal, number, handler)
        yield


def _after_the_line(handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
    with ExitStack() as stack:
        if _SENDING.acquire(timeout=_LONGEST_LINE_SECONDS):
            stack.callback(_SENDING.release)
        handler(number, frame)
