"""A named variant in plain language."""

from vtharness.contracts import design_words, endpoint_words, words
from vtharness.contracts.protocol import Variant
from vtharness.contracts.time import Window


def variant(one: Variant) -> str:
    said = []
    if one.landmark:
        said.append(
            f"the landmark is {words.duration(one.landmark)} after its event, and the windows that ran from that event "
            "to time zero move with it"
        )
    said += [f"the enrolment period is {design_words.period_of(one.period)}"] * bool(one.period)
    said += [f"the arms' drugs are those {' or '.join(one.records)}"] * bool(one.records)
    said += [f"without {', '.join(one.drops)}"] * bool(one.drops)
    said += [f"one more {new.side}: [{words.rule(new.rule)}{words.if_unknown(new.if_unknown)}]" for new in one.adds]
    if risk := one.follow_up:
        said += [f"every outcome is at risk {words.window(Window(start=risk.start))}"] if risk.start else []
        said += [f"every outcome's horizon is {words.duration(risk.horizon)}"] if risk.horizon else []
        said += [f"every outcome is also censored at {endpoint_words.censoring(end)}" for end in risk.censoring]
    said += ["no outcome has a horizon"] * one.open_ended
    said += [endpoint_words.analysis(one.analysis)] if one.analysis else []
    if one.analysis and (one.analysis.covariates or one.analysis.generated):
        said.append(f"these covariates {'replace' if one.own_covariates else 'join'} the study's")
    return "; ".join(said)
