"""Puts each kind of brief to a model. What the skills state as typed facts is followed without asking it."""

from dataclasses import replace
from functools import partial
from typing import Any

from vtharness.contracts import design_words, limits, words
from vtharness.contracts.base import digest, find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import Outline, Part
from vtharness.contracts.protocol import Arm, AtEvent, Landmark
from vtharness.contracts.time import Duration
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.packs import merged
from vtharness.knowledge.search import within
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners import briefs
from vtharness.reasoners.briefs import Brief, Consultation, Doubt, Noted, Proposal
from vtharness.reasoners.builtin.asking import WAIVE
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.reasoners.model import endpoint_forms, endpoints, forms, outlining, rewording, sources
from vtharness.reasoners.model.agreement import agree
from vtharness.reasoners.model.amounts import Amounts
from vtharness.reasoners.model.conversation import Decision, Fault, Line
from vtharness.reasoners.model.passage import Passage, conditions_in
from vtharness.reasoners.model.readings import RELATIVE, Reader, checked, passage_of
from vtharness.reasoners.queries import query_of

BY_HEADINGS = "divide it by its headings"
ACCEPT, BUILT_IN = "take the model's reading", "take the built-in reasoner's reading"

_READINGS: dict[Part, tuple[str, type[forms.Reading]]] = {
    "arm": ("arms", forms.ArmsForm),
    "time_zero": ("time_zero", forms.TimeZeroForm),
    **dict.fromkeys(("inclusion", "exclusion"), ("criterion", forms.CriterionForm)),
    **dict.fromkeys(("outcome", "follow_up"), ("outcome", endpoint_forms.OutcomeForm)),
    "analysis": ("analysis", endpoint_forms.AnalysisForm),
}
_OF_GROUNDING: dict[str, Any] = {
    "failed_topic": "grounding",
    "advice": "Answer with a hint for it, such as the table, column or code to use, or add that to a skill.",
}


class ModelReasoner:
    is_model = True

    def __init__(self, name: str, line: Line, typed: BuiltinReasoner) -> None:
        self.name, self._line, self._typed = name, line, typed
        self._language = typed.language
        self._terms = typed.language.terminology

    def query(self, task: briefs.Task) -> str:
        """For a passage: its concepts and their domains, and the words that the grammar does not know."""
        if not isinstance(task, briefs.ReadTask):
            return query_of(task)
        lexed = self._language.words(task.words)
        named = [word.text for word in lexed if word.type in ("WORD", "TERM", "PLACE", "ENCOUNTER", "DEATH", "ADULT")]
        domains = [one.domain for word in lexed if word.type == "TERM" for one in find(word.value, Concept)]
        return " ".join([*named, *domains, *["condition"] * any(conditions_in(task.words, self._terms))])

    def propose(self, brief: Brief) -> Proposal | Noted | Doubt:
        asking = brief.consultation
        assert asking
        match task := brief.task:
            case briefs.OutlineTask():
                return self._outline(task, brief, asking)
            case briefs.ReadTask():
                return self._read(task, brief, asking)
            case briefs.BindTask():
                return self._bind(task, brief, asking)
            case briefs.SearchTask():
                return self._search(task, brief, asking)
            case _:
                return self._choose(task, brief, asking)

    def _outline(self, task: briefs.OutlineTask, brief: Brief, asking: Consultation) -> Proposal | Noted | Doubt:
        by_headings = self._typed.propose(brief)
        assert isinstance(by_headings, Outline)
        if BY_HEADINGS in brief.answers.values():
            return by_headings
        pages, parts = outlining.pages(task.document), []
        limits.refuse_past(limits.PAGES, len(pages), "Briefs for one document", "Keep only the design.")
        for page in pages:

            def accept(form: forms.OutlineForm, _: str, page: list[outlining.Line] = page) -> Noted:
                return Noted(outlining.outlined(form, page, by_headings, self._language))

            advice = "Take the built-in reasoner's division, or answer with a hint for the model."
            decision = Decision(
                "outline", forms.OutlineForm, {"lines": page}, accept, None, None, "outline", advice, (BY_HEADINGS,)
            )
            found = self._line.decide(decision, asking)
            if isinstance(found, Doubt):
                return found
            parts += find(found.proposal, Outline)
        return Outline(
            title=next(filter(None, (one.title for one in parts)), ""),
            passages=(
                *(passage for one in parts for passage in one.passages),
                *(passage for passage in by_headings.passages if passage.part in ("definition", "variant")),
            ),
            background=tuple(dict.fromkeys(title for one in parts for title in one.background)),
        )

    def _read(self, task: briefs.ReadTask, brief: Brief, asking: Consultation) -> Proposal | Noted | Doubt:
        if not task.words.strip() or task.part == "variant":
            return self._typed.propose(brief)
        clarified = ". ".join(answer for _, answer in asking.clarified)
        template, form = _READINGS[task.part]
        is_endpoint = form in endpoint_forms.FORMS
        reader, agrees = (endpoints.EndpointReader, endpoints.agree) if is_endpoint else (Reader, agree)

        def accept(reply: forms.Reading | forms.Reworded, _: str) -> Noted | Doubt:
            is_reworded = isinstance(reply, forms.Reworded)
            try:
                if isinstance(reply, forms.Reworded):
                    passage = Passage(task, reply.left_out, self._language)
                    rewording.check(reply, passage, clarified)
                    reading = self._reworded(reply.words, passage, brief)
                else:
                    passage = passage_of(task, reply, self._language)
                    reading = checked(reply, passage, brief.answers, clarified, reader)
            except Undecided as undecided:
                return undecided.doubt
            second = self._second_reading(brief)
            differs = not isinstance(second, Doubt) and not agrees(reading, second, self._terms)
            points = [*passage.unverified, *["the built-in reasoner reads it otherwise"] * differs]
            topic = f"reading {digest(reading)[:6]}"
            if brief.answers.get(topic) == BUILT_IN or (is_reworded and not differs and not isinstance(second, Doubt)):
                own = self._typed.propose(replace(brief, consultation=None))
                return own if isinstance(own, Doubt | Noted) else Noted(own)
            points += ["only the model says that its words mean the same"] * is_reworded
            # A reading that a repair could mend is not worth a person's time.
            if points and brief.answers.get(topic) != ACCEPT and not asking.check(reading):
                notes = (note for note in dict.fromkeys(passage.notes) if not note.startswith("left"))
                said = [
                    f"The model reads it as: {_in_words(reading)}",
                    *(note if note.endswith(".") else f"The model {note}." for note in notes),
                    *([f"The built-in reasoner reads it as: {_in_words(second)}"] if differs else []),
                    f"That could not be verified: {'; '.join(dict.fromkeys(points))}. Choose, or reword it.",
                ]
                text = "\n".join(said)
                return Doubt(text=text, topic=topic, options=(ACCEPT, *[BUILT_IN] * differs), cause="unverified")
            return Noted(reading, tuple(dict.fromkeys(passage.notes)))

        design = task.setting.time_zero
        context = {
            "task": task,
            "landmark": design if isinstance(design, Landmark) else None,
            "event": design.anchor if isinstance(design, AtEvent) else None,
            "wordings": rewording.WORDINGS[task.part],
            "terms": within(900, self._glossary(task.words)),
            "relative": RELATIVE,
            "labels": self._terms.labels,
        }
        return self._line.decide(Decision(template, form, context, accept), asking)

    def _reworded(self, text: str, passage: Passage, brief: Brief) -> Proposal:
        """A choice that the new words leave open is the analyst's. Words that are not read go back to the model."""
        try:
            found = self._typed.propose(Brief(passage.task.model_copy(update={"words": text}), (), brief.answers))
        except InputError as error:
            raise Fault(str(error)) from None
        if isinstance(found, Doubt):
            if found.topic == "wording" or not set(found.options) - {WAIVE}:
                raise Fault(f"The grammar does not read the rewording. {found.text}")
            asked = f"The model {passage.notes[0]}. {found.text}"
            raise Undecided(Doubt(text=asked, topic=found.topic, options=found.options, cause="unverified"))
        reading, notes = (found.proposal, found.notes) if isinstance(found, Noted) else (found, ())
        passage.notes += notes
        return rewrite(reading, Arm, lambda arm: arm.model_copy(update={"text": passage.text}))

    def _second_reading(self, brief: Brief) -> Proposal | Doubt:
        try:
            found = self._typed.propose(brief)
            return found.proposal if isinstance(found, Noted) else found
        except InputError as error:
            # A sentence past the grammar's limits may still suit a model.
            return Doubt(text=str(error))

    def _glossary(self, text: str) -> list[str]:
        terms, lines = self._terms, []
        for word in (one for one in self._language.words(text) if one.type == "TERM"):
            for concept in find(word.value, Concept):
                kind = "drug class, which is a drug here" if concept.name in terms.classes else concept.domain
                lines.append(f'"{word.text.casefold()}" is the {kind} named "{concept.name}"')
        for name in (one for one in conditions_in(text, terms) if one not in terms.own_names):
            listed = "; ".join(f"{system} {', '.join(codes)}" for system, codes in terms.conditions[name].codes.items())
            lines.append(f'"{name}", where the protocol gives no codes: {listed}')
        for name, score in terms.scores.items():
            lines += [f'the score "{name}"'] * any(has_words(text, one) for one in (name, *score.names))
        return list(dict.fromkeys(lines))

    def _bind(self, task: briefs.BindTask, brief: Brief, asking: Consultation) -> Proposal | Noted | Doubt:
        declared = self._typed.propose(brief)
        assert isinstance(declared, briefs.Bindings)
        if declared.bindings and not asking.shown.has_prose_only:
            return declared
        context = {"task": task, "declared": _described(declared.bindings)}
        catalog = partial(asking.boundary.overview, query_of(task), asking.shown, person=task.person)

        def accept(form: forms.BindingsForm, _: str) -> Noted:
            return sources.bound(form, task, declared.bindings)

        decision = Decision("bindings", forms.BindingsForm, context, accept, catalog, task.person, **_OF_GROUNDING)
        return self._line.decide(decision, asking)

    def _search(self, task: briefs.SearchTask, brief: Brief, asking: Consultation) -> Proposal | Noted | Doubt:
        known, concept = self._typed.propose(brief), task.concept
        assert isinstance(known, briefs.Searches)
        is_by_code = concept.domain in ("diagnosis", "procedure", "coded", "death") or (
            concept.codes and known.searches
        )
        if is_by_code or (known.searches and not task.proposed and not asking.shown.has_prose_only):
            return known
        measurement = self._terms.measurements.get(concept.name) if concept.domain == "measurement" else None
        name = measurement.input if measurement and measurement.input else concept.name
        others = self._terms.measurements[name].names if measurement else self._terms.ingredients(name)
        tables = [table.casefold() for binding in task.bindings.values() for table in binding.tables]

        def catalog(budget: int) -> str:
            named = asking.boundary.ranked("", asking.shown)
            return "\n".join(
                within(budget, asking.boundary.entries([*tables, *named], list(dict.fromkeys((name, *others)))))
            )

        def accept(form: forms.SearchesForm, seen: str) -> Noted:
            return sources.searched(
                form, seen, task, known.searches, merged(brief.sections, GroundingFacts), self._terms
            )

        already = {one.binding: within(300, (*one.names, *(code.code for code in one.codes))) for one in known.searches}
        context = {"name": name, "domain": concept.domain, "bindings": _described(task.bindings), "already": already}
        return self._line.decide(
            Decision("searches", forms.SearchesForm, context, accept, catalog, **_OF_GROUNDING), asking
        )

    def _choose(
        self, task: briefs.ChooseTask | briefs.LookBackTask, brief: Brief, asking: Consultation
    ) -> Proposal | Noted | Doubt:
        typed = self._typed.propose(brief)
        is_stated = not isinstance(typed, Doubt) or typed.default
        if is_stated or not asking.shown.sections or (isinstance(task, briefs.ChooseTask) and not task.why):
            return typed

        def accept(form: forms.ChoiceForm | forms.LookBackForm, _: str) -> Noted | Doubt:
            if form.verdict == "silent" if isinstance(form, forms.ChoiceForm) else form.span.unit == "none":
                return Doubt(text="")
            if len(words_of(form.quote)) < 3 or not has_words(asking.shown.text, form.quote):
                raise Fault("The quote must be a sentence, or most of one, from the skills shown.")
            if isinstance(form, forms.LookBackForm):
                length = Duration.model_validate(form.span.model_dump() | {"amount": abs(form.span.amount)})
                Amounts(self._language.words(form.quote), self._terms, [], ()).duration(length)
                return Noted(length)
            assert isinstance(task, briefs.ChooseTask)
            if form.option not in task.options:
                raise Fault(f"The option must be one of: {'; '.join(task.options)}.")
            is_settled = form.verdict == "settled"
            return (
                Noted(briefs.Pick(option=form.option, origin="model"))
                if is_settled
                else Doubt(text="", default=form.option)
            )

        is_choice = isinstance(task, briefs.ChooseTask)
        template, form = ("choice", forms.ChoiceForm) if is_choice else ("look_back", forms.LookBackForm)
        return self._line.decide(
            Decision(template, form, {"task": task}, accept), replace(asking, check=lambda _: None)
        )


def _described(bindings: dict[str, Any]) -> dict[str, Any]:
    return {name: one.model_dump(mode="json", exclude_defaults=True) for name, one in bindings.items()}


def _in_words(reading: Proposal | Doubt) -> str:
    match reading:
        case briefs.CriterionReading():
            return words.rule(reading.rule) + words.if_unknown(reading.if_unknown)
        case briefs.ArmsReading():
            return "; ".join(f"the arm {arm.name} is {words.subject(arm.events)}" for arm in reading.arms)
        case briefs.TimeZeroReading():
            return design_words.time_zero(reading.time_zero)
    return endpoints.in_words(reading)
