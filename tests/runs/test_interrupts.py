"""One Ctrl-C comes as two signals, whose handlers may interrupt each other."""

import signal
import sys
from collections import Counter

import pytest

from drillbook.runner.launch import supervisor


@pytest.mark.skipif(supervisor.RELAYED_SIGINT == signal.SIGINT, reason="needs real-time signals")
@pytest.mark.parametrize("line", [0, 1])
def test_it_counts_once_wherever_the_second_handler_cuts_in(line, monkeypatch):
    monkeypatch.setattr(supervisor, "_interrupts", Counter())
    monkeypatch.setattr(supervisor, "_told_by", {})
    answers, lines = [], iter(range(99))

    def cut_in(frame, event, _):
        if event == "line" and frame.f_code.co_name == "is_new_interrupt" and next(lines) == line:
            answers.append(supervisor.is_new_interrupt(supervisor.RELAYED_SIGINT))
        return cut_in

    sys.settrace(cut_in)
    try:
        answers.append(supervisor.is_new_interrupt(signal.SIGINT))
    finally:
        sys.settrace(None)
    assert sorted(answers) == [False, True]
    assert supervisor.is_new_interrupt(signal.SIGINT)
