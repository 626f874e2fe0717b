"""After any answers, revisions and undos, the products are those of a fresh run.

Set VTHARNESS_TEST_SCALE=20 to try twenty times as many sequences.
"""

import os
import random
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from studies import AGE, ARMS, LIVER, OLDER, PLATELETS, WARFARIN, copy_of, document, products

from vtharness.study.study import Study

pytestmark = pytest.mark.slow

SCALE = int(os.environ.get("VTHARNESS_TEST_SCALE", "1"))

WORDS = {
    "inclusion": [
        AGE,
        OLDER,
        "Aged 18 or older",
        "Aged 85 or younger",
        "Most recent creatinine below 2 mg/dL in the 48 hours before time zero",
    ],
    "exclusion": [
        WARFARIN,
        WARFARIN.replace("30", "10"),
        WARFARIN.replace("30", "365"),
        PLATELETS,
        PLATELETS.replace("150", "100"),
        LIVER,
        "History of diabetes (ICD-10 E11)",
    ],
}
SECOND_ARMS = [ARMS[1], "Heparin: heparin is ordered", "Heparin: a dose of heparin or warfarin is given"]
ACTIONS = ["answer", "undo", "reword", "add", "remove", "move", "arm", "edit", "insert", "delete", "reverse"]


@dataclass(frozen=True)
class Criterion:
    id: str
    side: str
    words: str


@dataclass(frozen=True)
class Model:
    """What the study should hold, kept without any of its code."""

    criteria: tuple[Criterion, ...]
    written: tuple[Criterion, ...]
    """The document, which revisions made by hand do not touch."""
    arm: str = ARMS[1]
    answers: tuple[tuple[Criterion, str], ...] = ()


def as_document(criteria, arm=ARMS[1]):
    return document(*([one.words for one in criteria if one.side == side] for side in WORDS), [ARMS[0], arm])


def without(criteria, gone):
    return tuple(one for one in criteria if one.id != gone.id)


def swapped_in(criteria, new):
    return tuple(new if one.id == new.id else one for one in criteria)


class Revising(RuleBasedStateMachine):
    def __init__(self, site, start, folder, taken):
        super().__init__()
        self.site, self.taken = site, taken
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.study = copy_of(start, self.folder / "study")
        first = (Criterion("I1", "inclusion", AGE), Criterion("E1", "exclusion", WARFARIN))
        self.model, self.ids, self.history = Model(first, first), {"I1", "E1"}, []
        self.revision, self.products = self.study.revision, {}
        self.deck = []

    @rule(seed=st.integers(0, 2**32))
    def step(self, seed):
        """One rule deals from a deck, because Hypothesis switches rules off at random and these runs are few."""
        self.chance = random.Random(f"{seed} {self.revision.number}")
        before, found = self.model, self.products
        self.deck = self.deck or [*ACTIONS, "answer", "undo"]
        # An action that cannot be taken now returns None, and the next is tried.
        for action in [*self.chance.sample(self.deck, len(self.deck)), "add", "arm"]:
            if model := getattr(self, action)():
                break
        if action in self.deck:
            self.deck.remove(action)
        self.taken.add(action)
        note(f"{action}: {model}")
        previous, self.model = self.revision, model
        self.revision, self.products = self.study.revision, products(self.study)
        if action == "undo":
            assert self.products == self.history.pop()[1]
        elif self.revision.number > previous.number:
            self.history.append((before, found))

    def pick(self, choices):
        choices = list(choices)
        return self.chance.choice(choices) if choices else None

    def unused_words(self, side):
        used = {one.words for one in self.model.criteria + self.model.written}
        return self.pick(words for words in WORDS[side] if words not in used)

    def new_criterion(self, side, words):
        (entry,) = (
            one for one in self.study.revision.state.inputs.script.entries if one.words == words and not one.removed
        )
        assert entry.id not in self.ids, "An id was reused"
        self.ids.add(entry.id)
        return Criterion(entry.id, side, words)

    def answer(self):
        if criterion := self.pick(one for one in self.model.criteria if "Warfarin" in one.words):
            option = self.pick(["given", "ordered"])
            self.study.answer({criterion.id: option})
            return replace(self.model, answers=(*self.model.answers, (criterion, option)))

    def undo(self):
        if self.history:
            self.study.undo()
            return self.history[-1][0]

    def reword(self):
        if (old := self.pick(self.model.criteria)) and (words := self.unused_words(old.side)):
            self.study.revise(old.id, words)
            return replace(self.model, criteria=swapped_in(self.model.criteria, replace(old, words=words)))

    def add(self):
        if words := self.unused_words(side := self.pick(WORDS)):
            self.study.revise(side, words)
            return replace(self.model, criteria=(*self.model.criteria, self.new_criterion(side, words)))

    def remove(self):
        if gone := self.pick(self.model.criteria):
            self.study.revise(gone.id, remove=True)
            return replace(self.model, criteria=without(self.model.criteria, gone))

    def move(self):
        criteria = self.model.criteria
        if pair := self.pick((a, b) for a in criteria for b in criteria if a != b and a.side == b.side):
            moved, later = pair
            self.study.revise(moved.id, before=later.id)
            rest = list(without(criteria, moved))
            rest.insert(rest.index(later), moved)
            return replace(self.model, criteria=tuple(rest))

    def arm(self):
        words = self.pick(one for one in SECOND_ARMS if one != self.model.arm)
        self.study.revise("arm2", words)
        return replace(self.model, arm=words)

    def edit(self):
        if (old := self.pick(self.model.written)) and (words := self.unused_words(old.side)):
            new = replace(old, words=words)
            self.run(written := swapped_in(self.model.written, new))
            criteria = swapped_in(self.model.criteria, new)
            if new not in criteria:
                # It had been removed by hand. New words bring it back, wherever it last stood.
                order = [one.id for one in self.study.revision.state.inputs.script.entries]
                criteria = tuple(sorted((*criteria, new), key=lambda one: order.index(one.id)))
            return replace(self.model, criteria=criteria, written=written)

    def insert(self):
        if words := self.unused_words(side := self.pick(WORDS)):
            written = list(self.model.written)
            written.insert(place := self.pick(range(len(written) + 1)), Criterion("", side, words))
            self.run(written)
            written[place] = new = self.new_criterion(side, words)
            return self.in_written_order((*self.model.criteria, new), written)

    def delete(self):
        if gone := self.pick(self.model.written):
            self.run(written := without(self.model.written, gone))
            return self.in_written_order(without(self.model.criteria, gone), written)

    def reverse(self):
        if as_document(written := self.model.written[::-1]) != as_document(self.model.written):
            self.run(written)
            return self.in_written_order(self.model.criteria, written)

    def run(self, written):
        self.site.run(self.study.path, as_document(written))

    def in_written_order(self, criteria, written):
        """When the document's order changes, it holds again, and criteria added by hand follow."""
        places = {one.id: place for place, one in enumerate(written)}
        ordered = sorted(criteria, key=lambda one: places.get(one.id, len(places)))
        return replace(self.model, criteria=tuple(ordered), written=tuple(written))

    def in_order(self):
        return [one for side in WORDS for one in self.model.criteria if one.side == side]

    def unanswered(self):
        return {
            one.id for one in self.model.criteria if "Warfarin" in one.words and one not in dict(self.model.answers)
        }

    @invariant()
    def holds_the_models_criteria_and_asks_only_what_is_unanswered(self):
        state = self.revision.state
        assert {one.about for one in state.questions} == self.unanswered()
        assert bool(self.products) != bool(state.questions)
        if state.contracts:
            held = [(one.id, one.text) for one in state.contracts.eligibility.criteria]
            assert held == [(one.id, one.words) for one in self.in_order()]

    def fresh(self, protocol, answers):
        options = {"source": self.site.source, "skills": [self.site.pack], "out": protocol.with_suffix("")}
        study = Study.run(protocol, **options)
        if asked := study.questions():
            study.answer({one.id: answers[one.words] for one in asked})
        return products(study)

    def equals_a_fresh_run(self):
        """Of the final contract, and of a document in the final words, whose ids are its own."""
        given = dict(self.model.answers)
        answers = {one.words: given.get(one, "ordered") for one in self.model.criteria}
        if asked := self.study.questions():
            self.study.answer({one.id: "ordered" for one in asked})
        final = products(self.study)
        shutil.copyfile(self.study.path / "contracts/protocol.yaml", self.folder / "contract.yaml")
        assert self.fresh(self.folder / "contract.yaml", answers) == final != {}

        (self.folder / "document.md").write_text(as_document(self.model.criteria, self.model.arm))
        ids = {
            f"{side[0].upper()}{place}": one.id
            for side in WORDS
            for place, one in enumerate((one for one in self.model.criteria if one.side == side), start=1)
        }
        for name, rows in self.fresh(self.folder / "document.md", answers).items():
            assert {tuple(ids.get(cell, cell) for cell in row) for row in rows} == set(final[name])

    def teardown(self):
        if self.history and not sys.exception():
            self.equals_a_fresh_run()
        shutil.rmtree(self.folder)


def test_any_sequence_of_changes_ends_where_a_fresh_run_does(site, waiting, tmp_path):
    taken = set()
    run_state_machine_as_test(
        lambda: Revising(site, waiting, tmp_path, taken),
        settings=settings(
            max_examples=2 * SCALE,
            stateful_step_count=13 if SCALE == 1 else 26,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert taken == set(ACTIONS)
