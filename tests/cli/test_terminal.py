"""At a terminal, `run` asks in place."""

import os
import sys
import threading
from contextlib import suppress

import pytest
from studies import LIVER, WARFARIN, document

from vtharness.cli.main import main
from vtharness.study.study import Study

pty = pytest.importorskip("pty")

END_OF_INPUT = "\x04"
UNREADABLE = "Zorbly frobnicated at times"
ENOXAPARIN = "Enoxaparin in the 10 days before time zero"


@pytest.fixture
def at_a_terminal(site, tmp_path, monkeypatch):
    """Runs a protocol with these exclusions on a real pseudo-terminal, where the keys are already typed."""

    def run(exclusion, keys):
        protocol, study, shown = tmp_path / "protocol.md", Study(tmp_path / "study"), bytearray()
        protocol.write_text(document([], exclusion))
        keyboard, terminal = pty.openpty()

        def watch():
            with suppress(OSError):
                while chunk := os.read(keyboard, 4096):
                    shown.extend(chunk)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        # A question too many meets the end of input, and so cannot hang the test.
        os.write(keyboard, (keys + END_OF_INPUT * 3).encode())
        with os.fdopen(terminal) as stdin, os.fdopen(os.dup(terminal), "w") as stdout, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "stdout", stdout)
            code = main(site.arguments(study.path, protocol))
        watcher.join()
        os.close(keyboard)
        return code, shown.decode(), study

    return run


def answers(study):
    return {one.question.about: one.text for one in study.revision.state.answered}


def test_a_number_a_default_and_a_rewording_make_one_revision(at_a_terminal):
    code, shown, study = at_a_terminal([WARFARIN, ENOXAPARIN, UNREADABLE], f"2\n\n{LIVER}\n")
    assert code == 0
    assert "Question 3 of 3" in shown and WARFARIN in shown
    assert answers(study) == {"E1": "ordered", "E2": "given"}
    assert study.contracts().eligibility.criteria[2].text == LIVER
    assert study.revision.number == 2


def test_a_slip_is_asked_again_and_costs_no_other_answer(at_a_terminal):
    code, shown, study = at_a_terminal([WARFARIN, ENOXAPARIN], "giveen\nordered\ngiven\n")
    assert code == 0
    assert '"giveen" does not answer' in shown and "Question 1 of 1" in shown
    assert answers(study) == {"E1": "given", "E2": "ordered"}


def test_the_end_of_input_keeps_what_was_answered_and_exits_with_3(at_a_terminal):
    code, _, study = at_a_terminal([WARFARIN, ENOXAPARIN], "ordered\n")
    assert code == 3
    assert (answers(study), [one.about for one in study.questions()]) == ({"E1": "ordered"}, ["E2"])
