"""What no form holds, a model says in plain words, which the grammar reads. These are held against the passage's."""

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Code
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model import forms, unheld
from vtharness.reasoners.model.amounts import Amounts
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.passage import Passage, terms_in
from vtharness.reasoners.model.polarity import NEGATIONS
from vtharness.reasoners.model.things import flags_of

_STROKE, _INFARCTION = "stroke (ICD-10 I63)", "infarction (ICD-10 I21)"
_PCI, _YEAR = "PCI (ICD-10-PCS 027)", "in the year before time zero"
_OF_CRITERIA = (
    f"A first-ever {_STROKE} {_YEAR}",
    f"A primary diagnosis of stroke (ICD-10 I63 except I63.6) {_YEAR}",
    f"A new episode of {_STROKE} {_YEAR}, with none in the previous 30 days",
    f"{_PCI} {_YEAR}, on the day of or within 7 days after an {_INFARCTION}",
    f"A {_STROKE} with a same-day hospital admission, {_YEAR}",
    f"{_PCI} during the same admission as an {_INFARCTION}, {_YEAR}",
    "A hospital stay overlapping the 30 days before time zero",
    "Warfarin exposure that ended in the 30 days before time zero",
    "Continuous use of warfarin for the 90 days before time zero, allowing gaps of 30 days, with stockpiling",
    f"At least 90 days of exposure to warfarin {_YEAR}",
    "Total urine output below 500 mL in the 24 hours before time zero",
)
_ON_TREATMENT = "On treatment, allowing gaps of up to 30 days, with a 7-day grace period and stockpiling"
_NO_PRIOR = "Patients with a prior outcome are excluded"
# By part: the examples in its brief.
WORDINGS = {
    "arm": ("Warfarin: warfarin dispensed",),
    "time_zero": (
        f"The first-ever {_PCI}. The arm is the drug dispensed from 7 days before to the day of it.",
        f"The first qualifying {_PCI}. The arm is the drug given in the same visit.",
        "The first dose of either drug at which all criteria are met.",
        f"The first qualifying dose of either drug after a diagnosis of {_STROKE}.",
    ),
    **dict.fromkeys(("inclusion", "exclusion"), _OF_CRITERIA),
    "outcome": (
        f"Primary outcome: first-ever {_STROKE} within 1 year",
        f"A primary diagnosis of {_STROKE}, with a 30-day washout",
        f"A {_STROKE} or an {_INFARCTION}, all accompanied by a same-day hospital admission",
        f"A {_STROKE}, excluding patients with a prior outcome",
        "Bleeding (ICD-10 K92.2) plus hemoglobin below 7 g/dL, within 14 days, dated by the diagnosis",
        f"A {_STROKE} while on treatment, allowing gaps of up to 30 days, with a 7-day grace period and stockpiling",
    ),
    "follow_up": (
        _ON_TREATMENT,
        "Until the end of continuous exposure, with a persistence window of 30 days",
        _NO_PRIOR,
    ),
    "analysis": (
        "LASSO propensity score with 10-fold cross-validation",
        "Large-scale covariates",
        "Covariates: all conditions, drugs and procedures in the 365 days before time zero, except warfarin",
        "Covariates: age, sex and race",
        "Variable-ratio matching. Cox model conditioned on the matched sets",
        "Estimates are empirically calibrated",
        _NO_PRIOR,
    ),
}


def check(reply: forms.Reworded, passage: Passage, clarified: str) -> None:
    """Raises what the passage contradicts, and leaves on it what to look at. Passing this verifies nothing."""
    words = [word for line in reply.words.split("\n") for word in passage.lexed(line)]
    passage.notes.append(f'reworded it as "{" ".join(reply.words.split())}"')
    passage.note_left_out(reply.left_out)
    amounts = Amounts(passage.words, passage.terms, passage.unverified, passage.lexed(clarified))
    amounts.restated(words)
    amounts.close(())
    _check_codes(words, passage)
    _check_names(words, passage)
    said, own = (_telling(*one, passage) for one in ((passage.kept, passage.words), (reply.words, words)))
    passage.unverified += (f'it makes no use of "{text}"' for name, text in said.items() if name not in own)
    passage.unverified += (f'it adds "{text}"' for name, text in own.items() if name not in said)


def _telling(text: str, words: list[Word], passage: Passage) -> dict[str, str]:
    negations = [("negation", word.text) for word in words if word.type in NEGATIONS]
    return unheld.cues(text, passage.task.part) | dict(negations) | {name: name for name in passage.names(text)}


def _check_codes(words: list[Word], passage: Passage) -> None:
    written, own = (find([word.value for word in each], Code) for each in (passage.words, words))

    def lacking(codes: list[Code], others: list[Code]) -> list[Code]:
        return [
            code for code in codes if not any(code.is_same(one) and flags_of(code) == flags_of(one) for one in others)
        ]

    if lost := lacking(written, own):
        raise Fault(
            f"The rewording lacks {lost[0].written}, or what the passage says of it. Copy the codes as written."
        )
    if added := lacking(own, written):
        if written or find(passage.task.setting.definitions, Code):
            raise Fault(
                f"{added[0].written} is not in the passage. Give no codes for a name that is defined or has them."
            )
        passage.notes.append(f"added the codes {', '.join(f'{code.system} {code.written}' for code in added)}")


def _check_names(words: list[Word], passage: Passage) -> None:
    own, said = ({one.name for one in terms_in(each)} for each in (words, passage.words))
    has_study_drugs = any(word.type == "STUDY_DRUG" for word in words)
    for word in passage.words:
        if (named := terms_in([word])) and not own & {one.name for one in named}:
            # The lexer takes "weights" for body weight.
            if passage.task.part != "analysis" and not (has_study_drugs and named[0].domain == "drug"):
                raise Fault(f'The passage says "{word.text}", which the reply neither uses nor lists in left_out.')
            passage.unverified.append(f'it makes no use of "{word.text}"')
    passage.unverified += (f'it adds "{name}"' for name in sorted(own - said))
