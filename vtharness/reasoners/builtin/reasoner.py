"""Answers each kind of brief with the grammar or the skills' typed facts."""

from vtharness.knowledge.facts import EligibilityFacts, GroundingFacts, Policy
from vtharness.knowledge.packs import merged
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.briefs import Brief, Doubt, Noted, Proposal
from vtharness.reasoners.builtin import grounding
from vtharness.reasoners.builtin.arms import read_arms
from vtharness.reasoners.builtin.asking import answered
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.design import read_time_zero
from vtharness.reasoners.builtin.effort import Spent, spend
from vtharness.reasoners.builtin.endpoints import read_analysis, read_outcome
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.outline import outline
from vtharness.reasoners.builtin.variants import read_variants
from vtharness.reasoners.queries import query_of


class BuiltinReasoner:
    name = "builtin"
    is_model = False

    def __init__(self, terminology: Terminology) -> None:
        self._terminology = terminology
        self.language = Language(terminology)

    def query(self, task: briefs.Task) -> str:
        return query_of(task)

    def propose(self, brief: Brief) -> Proposal | Noted | Doubt:
        match task := brief.task:
            case briefs.OutlineTask():
                return outline(task.document, self.language)
            case briefs.ReadTask():
                try:
                    spend(0)
                    return self._read(task, brief)
                except Undecided as undecided:
                    return undecided.doubt
                except Spent as spent:
                    return Doubt(text=str(spent))
            case briefs.BindTask():
                return briefs.Bindings(bindings=grounding.bindings(merged(brief.sections, GroundingFacts), task.kind))
            case briefs.SearchTask():
                facts = merged(brief.sections, GroundingFacts)
                return briefs.Searches(
                    searches=tuple(grounding.searches(task.concept, task.bindings, facts, self._terminology))
                )
            case briefs.ChooseTask():
                policy = merged(brief.sections, EligibilityFacts).choices.get(task.topic, Policy())
                if policy.use:
                    return briefs.Pick(option=policy.use)
                return Doubt(text="", topic=task.topic, options=task.options, default=policy.default)
            case briefs.LookBackTask():
                return merged(brief.sections, EligibilityFacts).look_back.get(task.measurement) or Doubt(text="")

    def _read(self, task: briefs.ReadTask, brief: Brief) -> Proposal | Noted:
        language, context = self.language, Context(self._terminology, task.setting, brief.answers)
        match task.part:
            case "arm":
                return read_arms(task.words, language, context, task.setting.time_zero)
            case "time_zero":
                return read_time_zero(task.words, language, context)
            case "inclusion" | "exclusion":
                found = answered(task.words, task.part, language, context)
                # A model that wants a second opinion has notes of its own.
                return found if found.notes and not brief.consultation else found.proposal
            case "outcome" | "follow_up":
                return read_outcome(task.words, task.part, language, context)
            case "variant":
                return read_variants(task.words, language, context)
            case _:
                return read_analysis(task.words, language, context)
