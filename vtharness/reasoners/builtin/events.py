"""Finishes clauses about drugs, diagnoses, procedures and encounters."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from vtharness.contracts import code_words, rules
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.lists import how_to_name
from vtharness.contracts.time import ON_OR_BEFORE, Window
from vtharness.knowledge.terminology import Terminology, words_of
from vtharness.reasoners.briefs import CODES_FOR, NO_CODES, USE_THE_LIST, Doubt
from vtharness.reasoners.builtin import spacing, stretches
from vtharness.reasoners.builtin.coded_names import PROCEDURE_NAME, left_without_codes
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.drafts import (
    ALL,
    EACH_DRUG,
    OTHER_DRUG,
    Clause,
    Codes,
    Mark,
    Misfit,
    Thing,
    Things,
    Times,
)
from vtharness.reasoners.builtin.names import key_of, names_of
from vtharness.reasoners.builtin.qualifiers import is_current_use, qualifiers
from vtharness.reasoners.builtin.truths import some
from vtharness.reasoners.builtin.windows import window_of

HOW_TO_ADD_CODES = (
    'Write them after the name, as in "asthma (ICD-10 J45; ICD-9 493)", or give the name a list under a "Definitions" '
    "heading or in a file for --codes."
)


def event_rule(context: Context, clause: Clause) -> rules.Truth:
    if any(thing.name == EACH_DRUG for thing in clause.subjects.things):
        return _of_both_arms(context, clause)
    subjects, (times,) = clause.subjects, clause.of(Times) or [Times(">=", 1)]
    if (
        subjects.family == "drug"
        and times in clause.before
        and times.number > (times.operator != ">")
        and "countable" not in clause.marks
    ):
        raise Misfit(
            'A count of different drugs is not supported. To count doses or orders, write "doses of" or "orders for".'
        )
    if subjects.needed == ALL and len(subjects.things) > 2 and not subjects.enclosed:
        raise Misfit('A long list with "and" could mean all of them or any. Write "all of", or use "or".')
    is_one_group = subjects.needed == 1 and all(thing.name != OTHER_DRUG for thing in subjects.things)
    if subjects.needed == 1 and not is_one_group and subjects.things[1:] and clause.of(Times):
        raise Misfit
    groups = [subjects.things] if is_one_group else [(thing,) for thing in subjects.things]
    if stretches.is_of_a_length(clause):
        parts = [stretches.length_rule(context, clause, partial(events_of, things=group)) for group in groups]
    else:
        window = ON_OR_BEFORE if is_current_use(clause) else window_of(context, clause)
        found = [stretches.picked(context, clause, events_of(context, clause, group, window)) for group in groups]
        if spacing.is_spaced(clause):
            return some(subjects.needed, [spacing.spaced(context, clause, events) for events in found])
        parts = [
            some(1, [_counted(events, times, clause.marks) for events in stretches.under_way(context, clause, group)])
            for group in found
        ]
    return some(1 if subjects.needed == 1 else subjects.needed, parts)


def _of_both_arms(context: Context, clause: Clause) -> rules.Truth:
    arms = context.setting.arms
    if len(arms) != 2 or clause.subjects.things[1:] or "not" in clause.marks:
        raise Misfit
    if any(arm.events.labels or arm.events.dose for arm in arms):
        raise Misfit("The arms have a route or dose, which may or may not be meant. Name the two treatments.")
    each = [Things((Thing("drug", arm.name, arm.events.concepts),)) for arm in arms]
    return some(ALL, [event_rule(context, replace(clause, subjects=one)) for one in each])


def events_of(context: Context, clause: Clause, things: Sequence[Thing], window: Window | None) -> rules.Events:
    concepts = tuple(dict.fromkeys(concept for thing in things for concept in _concepts(context, thing, clause)))
    is_drug = all(concept.domain == "drug" for concept in concepts)
    if clause.subjects.family == "coded" and not is_drug and "received" in clause.marks:
        if all(concept.domain == "diagnosis" for concept in concepts) and "diagnosis" not in clause.marks:
            raise Misfit
    # A treatment's list may hold a diagnosis of having had it, but a condition is not taken or undergone.
    treated = {one.name for one in concepts if one.domain != "diagnosis"}
    if clause.marks & {"drug", "on"} and any(one.name not in treated for one in concepts):
        raise Misfit
    # An arm has no window, and "patients on warfarin" there are those who start it.
    ongoing = bool(window) and is_current_use(clause)
    # In "currently on a dose of 5 mg", the dose is that of the order.
    is_a_strength = ongoing and bool(clause.marks & {"countable", "dosage"})
    return rules.Events(
        concepts=concepts,
        records=records(clause.marks - ({"received"} if is_a_strength else set())) if is_drug else (),
        window=window,
        ongoing=ongoing,
        other_arm=any(thing.name == OTHER_DRUG for thing in things),
        **qualifiers(context.terminology, clause),
    )


def records(marks: set[str]) -> tuple[rules.Record, ...]:
    """ "Received a prescription" is an order: "received" yields to any more exact word."""
    exact = tuple(record for record in ("given", "ordered", "dispensed") if record in marks)
    if len(exact) > 1:
        raise Misfit("It speaks both of doses given and of orders. Keep one.")
    return exact or (("given",) if "received" in marks else ())


def _concepts(context: Context, thing: Thing, clause: Clause) -> list[Concept]:
    for mark in thing.implies:
        if (
            isinstance(mark, Mark)
            and mark.kind.startswith("class:")
            and mark.kind[6:] not in context.terminology.classes
        ):
            if not all(words_of(mark.kind[6:])[0] in words_of(concept.name) for concept in thing.concepts):
                raise Misfit
    if thing.family == "drug" and not thing.concepts:
        if not context.setting.arms:
            raise Misfit("It refers to the study drugs, which are not known yet.")
        return [concept for arm in context.setting.arms for concept in arm.events.concepts]
    if thing.concepts:
        fitting = ("LOINC", "OMOP", "local") if thing.family == "lab" else ("RxNorm", "OMOP")
        if any(code.system not in fitting for code in thing.codes):
            raise Misfit
        return [concept.model_copy(update={"codes": thing.codes}) for concept in thing.concepts]
    trailing = [code for codes in clause.of(Codes) for code in codes.codes]
    if trailing and (thing.codes or len(clause.subjects.things) > 1):
        raise Misfit
    if codes := thing.codes or tuple(trailing):
        return _coded_concepts(context, thing.name, codes, clause.marks)
    return _named_concepts(context, thing.name, clause)


def _named_concepts(context: Context, name: str, clause: Clause) -> list[Concept]:
    """The study's own list for a name comes before the terminology's."""
    terms, names, stand_ins = context.terminology, names_of(context.terminology), context.stand_ins
    listed, definitions = names.listed(name), context.setting.definitions
    if defined := [one for one in definitions if key_of(one.name) == key_of(name)] or [
        one for one in definitions if listed and names.listed(one.name) == listed
    ]:
        return defined
    if listed:
        concepts = [terms.by_name(one) for one in _by_domain(listed, terms.suggested_codes(listed), clause.marks)]
        if stand_ins:
            stand_ins.listed.update(concepts)
        elif context.answers.get(f"{CODES_FOR} {name}") != USE_THE_LIST:
            raise Undecided(offer_of_lists(terms, [listed], f"{CODES_FOR} {name}"))
        return concepts
    near = names.nearest(name.lower()) if len(name) < 60 else None
    is_clinical = bool(clause.marks & {"history", "diagnosis", "drug", "given"}) or {"people", "with"} <= clause.marks
    if stand_ins and stand_ins.placeholders and names.is_codable(name, is_clinical and not near):
        return [Concept(domain="coded", name=name, codes=(NO_CODES,))]
    advice = f'Did you mean "{near}"?' if near else "If it is a diagnosis or procedure, add its codes."
    raise Misfit(f'"{name}" is no drug or test that the skills know, and has no codes. {advice} {how_to_name(name)}.')


def offer_of_lists(terms: Terminology, names: Sequence[str], topic: str) -> Doubt:
    lists = {name: code_words.codes(terms.suggested_codes(name)) for name in names}
    offers = [f'"{name}" has no codes. Use this {terms.list_origin(name)}: {lists[name]}.' for name in names]
    if any(code.system == "ICD10PCS" for name in names for code in terms.suggested_codes(name)):
        offers.append("Where the site also charts a procedure with its time, the list brings those records in.")
    text = f"{' '.join(offers)} Or give your own. {HOW_TO_ADD_CODES}"
    return Doubt(topic=topic, text=text, options=(USE_THE_LIST,), lists=lists)


def _coded_concepts(context: Context, name: str, codes: tuple[Code, ...], marks: set[str]) -> list[Concept]:
    name = name or code_words.codes(codes)
    if re.fullmatch(r"(?i)non[- ]?\w+", name):
        raise Misfit(f'"{name}" could mean that the codes are absent. Write "no ...", or name the condition in full.')
    parts = re.split(r",? (?:or|and|with|without) |, |/", name)
    for part in parts if len(parts) > 1 else ():
        known = [code for code in context.terminology.suggested_codes(part) if code.system in {c.system for c in codes}]
        if known and not any(code.overlaps(other) for code in codes for other in known):
            raise Misfit(f'None of the codes seems to be for "{part}". Give each condition its own codes.')
    if stray := left_without_codes(context.terminology, name, codes):
        raise Misfit(f'None of the codes seems to be for "{stray}". Give each condition its own codes.')
    if re.search(r" (?:with|without|in) ", name) and not context.terminology.suggested_codes(parts[0]):
        if re.search(r"(?<![aeiosu]s)(?<=s) (?:with|without|in) ", name):
            raise Misfit(f'"{name}" seems to say more than its codes do.')
    if " and " in name and all(context.terminology.suggested_codes(part) for part in parts):
        raise Misfit(f'"{name}" has one code list, which any one code would satisfy. Give each its own codes.')
    return _by_domain(name, codes, marks)


def _by_domain(name: str, codes: tuple[Code, ...], marks: set[str]) -> list[Concept]:
    systems = {code.system for code in codes}
    is_procedure = "procedure" in marks or bool(systems & {"ICD10PCS", "ICD9Proc", "CPT4"})
    by_domain: dict[Any, list[Code]] = {}
    for code in codes:
        if code.system == "ICD9CM" and re.fullmatch(r"\d{3,4}", code.code) and "ICD10CM" not in systems:
            if is_procedure:
                code = code.model_copy(update={"system": "ICD9Proc"})
            elif PROCEDURE_NAME.search(name) and "diagnosis" not in marks:
                raise Misfit(f'ICD-9 {code.code} could be a diagnosis or a procedure. Write its dot, or "procedure".')
        by_domain.setdefault(_domain(code, marks), []).append(code)
    return [Concept(domain=domain, name=name, codes=tuple(found)) for domain, found in by_domain.items()]


def _domain(code: Code, marks: set[str]) -> str:
    if code.system in ("SNOMED", "OMOP"):
        return "procedure" if "procedure" in marks else "diagnosis" if "diagnosis" in marks else "coded"
    domains = {"ICD9CM": "diagnosis", "ICD10CM": "diagnosis", "RxNorm": "drug", "LOINC": "measurement"}
    if code.system == "local":
        raise Misfit("A local code needs the name of a known test before it.")
    return domains.get(code.system, "procedure")


def _counted(events: rules.Events, times: Times, marks: set[str]) -> rules.Truth:
    if times in (Times(">=", 1), Times(">", 0)):
        return rules.Exists(events=events)
    if times in (Times("=", 0), Times("<", 1)):
        return rules.Not(rule=rules.Exists(events=events))
    limit = rules.Limit(value=times.number, inclusive="=" in times.operator)
    count = rules.Count(events=events, of="days" if "days" in marks else "moments" if "moments" in marks else None)
    return rules.Compare(
        value=count,
        test=(
            rules.Range(lower=None if "<" in times.operator else limit, upper=None if ">" in times.operator else limit),
        ),
    )
