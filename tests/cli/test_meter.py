import os
import sys

import pytest

from vtharness.cli import meter as metering
from vtharness.contracts.progress import Notice

pty = pytest.importorskip("pty")


def test_short_work_shows_only_its_notices(capsys, monkeypatch):
    monkeypatch.setattr(metering, "QUIET_SECONDS", 1e6)
    meter = metering.Meter()
    meter("Building the base cohort")
    meter(Notice("Using a pack"))
    meter.stop()
    assert capsys.readouterr().err == "Using a pack.\n"


@pytest.mark.parametrize("is_a_terminal", [True, False])
def test_long_work_shows_its_stage_and_time_and_a_terminal_is_left_clean(monkeypatch, is_a_terminal):
    monkeypatch.setattr(metering, "QUIET_SECONDS", 0)
    monkeypatch.setattr(metering, "TICK_SECONDS", 0.005)
    screen, stderr = pty.openpty() if is_a_terminal else os.pipe()
    meter, shown = metering.Meter(), ""
    with os.fdopen(stderr, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        for stage in ("First: reading " + "labs, " * 40, "Second\x1b[2J\nstage"):
            meter(stage)
            while f"] {stage[:5]}" not in shown:
                shown += os.read(screen, 4096).decode()
        meter.stop()
        print("Done", file=stream, flush=True)
        while "Done" not in shown:
            shown += os.read(screen, 4096).decode()
    os.close(screen)
    assert "\x1b" not in shown and shown.lstrip("\r").startswith("[0:")
    *_, blank, last = lines = shown.rstrip().split("\r" if is_a_terminal else "\n")
    if is_a_terminal:
        assert "\n" not in shown.rstrip() and max(map(len, lines)) == 79
        assert (blank, last) == (" " * len(lines[-3].rstrip()), "Done")
    else:
        assert "\r" not in shown and len(lines) == 3
