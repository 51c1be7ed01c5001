"""A worker that dies while it sends a line of progress would hang ansible-playbook."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from ansible.utils.display import Display
from ansible_collections.inplace.infra.plugins.plugin_utils._progress import progress_file


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_handled_only_once_the_line_has_been_sent(monkeypatch, request, number):
    events, handled = [], threading.Event()

    def interrupted_display(self, line):
        os.kill(os.getpid(), number)
        handled.wait(0.3)
        events.append(line)

    def end_worker(*arguments):
        events.append("signal")
        handled.set()

    monkeypatch.setattr(Display, "display", interrupted_display)
    original = signal.signal(number, end_worker)
    request.addfinalizer(lambda: signal.signal(number, original))
    with progress_file() as path:
        Path(path).write_text("stopping\n")
        while not handled.is_set():
            time.sleep(0.01)
    assert events == ["stopping", "signal"]
    assert signal.getsignal(number) is end_worker
