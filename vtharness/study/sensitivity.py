"""The study again with one decision at a time taken otherwise. No revision is made."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from vtharness.contracts import method_words
from vtharness.contracts.base import digest
from vtharness.contracts.errors import AccessError, InputError, WaitingForAnswers
from vtharness.contracts.findings import PRIMARY, Findings, Headline, Scenario, Sensitivity
from vtharness.contracts.plans import AnalysisPlan, CriterionPlan, OutcomePlan
from vtharness.contracts.preparation import MergeSameDay
from vtharness.contracts.preparation_words import RULES
from vtharness.contracts.questions import Answer
from vtharness.contracts.study import Inputs, Results, Revision, State
from vtharness.study import findings
from vtharness.study.analyse import Analyst
from vtharness.study.answers import with_answer
from vtharness.study.derive import Progress
from vtharness.study.site import Site
from vtharness.study.tally import summarise
from vtharness.study.workspace import Workspace


def _key(revision: Revision) -> str:
    """A scenario reads more of the source than the revision's hash covers."""
    state = revision.state
    answers = [(one.question.id, one.text) for one in state.answered]
    return digest("sensitivity", revision.hash, answers, state.results, state.manifest)


def _leading(plan: AnalysisPlan) -> OutcomePlan:
    return plan.primary or plan.outcomes[0]


def _other_rules(step: MergeSameDay) -> dict[str, MergeSameDay | None]:
    """Each rule that the step has the columns for, and none."""
    others: dict[str, MergeSameDay | None] = {"same-day encounters left apart": None}
    for rule in (rule for rule in RULES if rule != step.rule):
        with suppress(ValidationError):
            others[f"of same-day encounters, {RULES[rule]}"] = MergeSameDay(**dict(step) | {"rule": rule})
    return others


def recalled(workspace: Workspace, revision: Revision, hidden: bool) -> Sensitivity | None:
    if not (known := workspace.recall(_key(revision))):
        return None
    found = Sensitivity.model_validate_json(known)
    blinded = tuple(one.model_copy(update={"headlines": ()}) for one in found.scenarios)
    return Sensitivity(scenarios=blinded, hidden=True) if hidden else found


def explore(workspace: Workspace, site: Site, revision: Revision, progress: Progress) -> None:
    """Leaves the result in the workspace, and none of the cohorts that were built on the way."""
    explorer = _Explorer(workspace, site, revision.state)
    scenarios = []
    for scenario, compute in explorer.scenarios():
        progress(
            f"Trying {scenario.about}: {scenario.change}" if scenario.about else "Starting from the study as it is"
        )
        try:
            scenarios.append(explorer.described(scenario, compute()))
        except AccessError:
            # Like a time-out or a lost connection it is no finding, and would be kept as one.
            raise
        except (InputError, WaitingForAnswers) as error:
            scenarios.append(scenario.model_copy(update={"not_computed": str(error)}))
    workspace.forget_fresh()
    workspace.remember(_key(revision), Sensitivity(scenarios=tuple(scenarios)).model_dump_json())


class _Explorer:
    def __init__(self, workspace: Workspace, site: Site, state: State) -> None:
        assert state.contracts and state.results
        self._workspace, self._site, self._state = workspace, site, state
        self._contracts, self._results = state.contracts, state.results

    def scenarios(self) -> Iterator[tuple[Scenario, Callable[[], Results]]]:
        yield Scenario(kind="as planned", change="as planned"), lambda: self._results
        criteria, plan = self._contracts.eligibility.criteria, self._contracts.analysis
        for one in (one for one in criteria if one.rule):
            others = tuple(other for other in criteria if other != one)
            dropped = Scenario(kind="criterion dropped", about=one.id, change=f"without “{one.text}”")
            yield dropped, partial(self._with, others, plan)
        variants = {one.id for one in self._state.inputs.script.entries if one.part == "variant"}
        for answer in (one for one in self._state.answered if one.question.about not in variants):
            asked = answer.question
            for option in (option for option in asked.options if option != answer.text):
                change = f"{asked.topic}: “{option}” in place of “{answer.text}”"
                yield Scenario(kind="other answer", about=asked.about, change=change), partial(self._if, answer, option)
        for one, step in zip(criteria, self._results.steps[1:], strict=True):
            if one.rule and any(step.unknown.values()):
                verdict = "fail" if one.if_unknown == "pass" else "pass"
                turned = tuple(
                    each.model_copy(update={"if_unknown": verdict}) if each == one else each for each in criteria
                )
                change = f"patients for whom it is unknown {verdict}"
                yield Scenario(kind="other policy", about=one.id, change=change), partial(self._with, turned, plan)
        used = {one.name for one in self._contracts.preparation}
        for merge in self._site.library.steps:
            if isinstance(merge, MergeSameDay) and merge.name in used:
                for change, other in _other_rules(merge).items():
                    scenario = Scenario(kind="other preparation", about=merge.name, change=change)
                    yield scenario, partial(self._prepared, merge, other)
        for name, value in self._other_settings():
            change = method_words.setting(name, value)
            varied = plan.model_copy(
                update={"variants": {key: one.model_copy(update={name: value}) for key, one in plan.variants.items()}}
            )
            yield Scenario(kind="other policy", about="analysis", change=change), partial(self._with, criteria, varied)

    def _other_settings(self) -> Iterator[tuple[str, object]]:
        found = findings.stored(self._workspace, self._state)
        if not found:
            return
        method = self._contracts.analysis.variants[PRIMARY]
        rows, applies = [row for one in found.designs for row in one.design.balance], method_words.in_effect(method)
        if "missing" in applies and any(row.n_missing.treated or row.n_missing.comparator for row in rows):
            yield "missing", "complete_case" if method.missing == "indicator" else "indicator"
        if "splines" in applies and not all(row.binary for row in rows):
            yield "splines", not method.splines

    def _with(self, criteria: tuple[CriterionPlan, ...], plan: AnalysisPlan) -> Results:
        """From stored results alone."""
        cohort, earlier = self._contracts.cohort, self._results
        flags = {one.id: earlier.flags[one.id] for one in criteria}
        results = summarise(self._workspace, cohort.arm_names, criteria, earlier.cohort, flags)
        if earlier.analysed:
            primary = plan.model_copy(update={"outcomes": (_leading(plan),), "subgroups": ()})
            analyst = Analyst(self._workspace, cohort.arm_names, criteria, results, primary, earlier.analysed)
            results = results.model_copy(update={"analysed": analyst.analyse()})
        return results

    def _if(self, answer: Answer, option: str) -> Results:
        return self._again(with_answer(self._state.inputs, answer.question, option), self._site)

    def _prepared(self, step: MergeSameDay, other: MergeSameDay | None) -> Results:
        library = self._site.library
        steps = tuple(filter(None, (other if one == step else one for one in library.steps)))
        return self._again(self._state.inputs, replace(self._site, library=replace(library, other_steps=steps)))

    def _again(self, inputs: Inputs, site: Site) -> Results:
        entries = tuple(one for one in inputs.script.entries if one.part != "variant")
        script = inputs.script.model_copy(update={"entries": entries})
        inputs = inputs.model_copy(update={"accept_defaults": True, "script": script})
        state = site.derive(inputs, self._workspace, lambda _: None)
        if not state.results:
            raise WaitingForAnswers(
                "It needs the outside agent." if state.awaited else "It raises a question that has no default."
            )
        return state.results

    def described(self, scenario: Scenario, results: Results) -> Scenario:
        headlines: tuple[Headline, ...] = ()
        if results.analysed and self._results.analysed:
            found = Findings.model_validate_json(self._workspace.stored_value(results.analysed.findings))
            listed = found.headlines(_leading(self._contracts.analysis).outcome.id)
            # Most scenarios leave the negative controls out.
            headlines = tuple(one.model_copy(update={"calibrated": None}) for one in listed)
        return scenario.model_copy(update={"eligible": results.steps[-1].remaining, "headlines": headlines})
