"""What each option of a question does to the arms, also where it stands for several questions."""

from dataclasses import dataclass

from vtharness.contracts.questions import Question
from vtharness.study.answers import option_for


@dataclass(frozen=True)
class Effect:
    counted: str
    counts: dict[str, int]
    most: int
    """Under any option, so that their bars compare."""


def effects(question: Question) -> dict[str, list[Effect]]:
    found: dict[str, list[Effect]] = {option: [] for option in question.options}
    for one in (question, *question.covers):
        most = max((count for counts in one.counts.values() for count in counts.values()), default=0)
        for option, listed in found.items():
            if counts := one.counts.get(option_for(one, question, option)):
                listed.append(Effect(one.counted, counts, most))
    return found
