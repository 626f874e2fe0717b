"""What each option of a question does to the arms, also where it stands for several questions."""

from collections.abc import Iterable
from dataclasses import dataclass

from vtharness.contracts.questions import Question
from vtharness.study.answers import option_for


@dataclass(frozen=True)
class Effect:
    counted: str
    counts: dict[str, int]

    @property
    def empties_an_arm(self) -> bool:
        return not all(self.counts.values())


def effects(question: Question) -> dict[str, list[Effect]]:
    found: dict[str, list[Effect]] = {option: [] for option in question.options}
    for one in (question, *question.covers):
        for option, listed in found.items():
            if counts := one.counts.get(option_for(one, question, option)):
                listed.append(Effect(one.counted, counts))
    return found


def most_counted(questions: Iterable[Question]) -> int:
    """The bars of a page share one scale, or a single patient could fill one."""
    counted = (
        counts for question in questions for one in (question, *question.covers) for counts in one.counts.values()
    )
    return max((count for counts in counted for count in counts.values()), default=0)
