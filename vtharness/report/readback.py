"""The read-back: what the study does, in plain language, generated from its contracts alone."""

from collections.abc import Sequence

from vtharness.contracts import design_words, endpoint_words, method_words, preparation_words, variant_words, words
from vtharness.contracts.bindings import Binding, Filter, Join, Latest, Unnest
from vtharness.contracts.findings import PRIMARY, Findings
from vtharness.contracts.grounding import Found, Grounding, Scale
from vtharness.contracts.lists import MODEL_LABELLED, CodeList
from vtharness.contracts.plans import Choice, Feed, Supply
from vtharness.contracts.protocol import Variant, in_order
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Approval, Contracts, Results, Revision, State
from vtharness.report import endpoints, estimates, reads
from vtharness.report.text import counted, printable, table, wrapped
from vtharness.report.warnings import is_of_a_model, warnings

ORIGINS = {
    "protocol": "as the protocol says",
    "skill": "from the site's skills",
    "default": "default",
    "model": "chosen by a model",
    "answer": "as answered",
    "learned": "from a learned skill",
}
_MAIN_FIELDS = ("patient", "time", "end", "value", "birth_year", "birth_date", "sex")
AWAITED = "The study waits for an outside agent, which uses `vtharness brief` and `vtharness submit`, or MCP."


def report(
    revision: Revision, approval: Approval | None, stale: Sequence[str] = (), findings: Findings | None = None
) -> str:
    state = revision.state
    standing = f"approved by {approval.by}" if approval else "not approved"
    head = [f"Revision {revision.number} ({revision.hash[:12]}), {standing}."]
    head += ["It is post hoc: estimates had been shown before it was made."] * revision.post_hoc
    head += [f"STALE: {', '.join(stale)}. What follows is not current; see `vtharness status`."] * bool(stale)
    head += [reads.block(state.manifest.reads)] * bool(state.manifest.reads)
    if state.awaited:
        return printable("\n\n".join([*head, AWAITED]))
    if state.inputs.reasoner != "builtin":
        head.append(
            f"Read by the reasoner {state.inputs.reasoner}, with {state.inputs.knowledge} knowledge. Check each line."
        )
    if taken := learned(state):
        head.append("\n".join(["From a learned skill, and so not asked", *(wrapped(one, 2, "- ") for one in taken)]))
    if not state.contracts or not state.results:
        return printable("\n\n".join([*head, questions(state.questions)]))
    listed = warnings(state.contracts, state.results)
    blocks = [
        *head,
        read_back(state.contracts),
        *(["Warnings\n" + "\n".join(wrapped(one, 2, "- ") for one in listed)] * bool(listed)),
    ]
    return printable(
        "\n\n".join([*blocks, attrition(state.results), *([estimates.findings(findings)] if findings else [])])
    )


def learned(state: State) -> list[str]:
    """What earlier studies at the site settled for this one, each with its entries' ids."""
    by_rule = ", by the site's rule and unchecked"
    said = [
        (f"{one.question.about}, {one.question.topic}: {one.text}{by_rule * one.is_unseen}", one.lessons)
        for one in state.answered
    ]
    said += [(f"{one.id} reads: {one.words}", one.lessons) for one in state.inputs.script.entries if one.is_learned]
    return [f"{text} ({', '.join(lessons)})" for text, lessons in said if lessons]


def read_back(contracts: Contracts) -> str:
    protocol, grounding = contracts.protocol, contracts.grounding
    head = [protocol.title] * bool(protocol.title) + [f"Skills: {', '.join(grounding.packs)}"]
    head += [wrapped(", ".join(protocol.background), label="Not read as rules: ")] * bool(protocol.background)
    head += [wrapped(one.in_words, label="Not carried over: ") for one in protocol.not_carried]
    head += [wrapped(text, label="Set aside: ") for text in protocol.set_aside]
    head += [wrapped(text, label=f"Replaced or taken out, {name}: ") for name, text in protocol.replaced.items()]
    described = "\n".join(["Sources", *(wrapped(text, 2, f"{name}: ") for name, text in sources(contracts).items())])
    return "\n\n".join(["\n".join(head), *parts(contracts).values(), *lists(protocol.lists), described])


def sources(contracts: Contracts) -> dict[str, str]:
    """Each binding that is used, and each preparation step that those read through, in words."""
    used = {name: source(contracts.grounding, name) for plan in contracts.plans for name in plan.bindings}
    return used | {f"step {one.name}": preparation_words.step(one) for one in contracts.preparation}


def source(grounding: Grounding, name: str) -> str:
    return _binding(grounding.bindings[name], name in grounding.proposed)


def lists(used: Sequence[CodeList]) -> list[str]:
    """One block, or none if no list is used."""
    lines = [
        wrapped(f"{one.name}, from {one.origin}: {words.codes(one.codes) or ', '.join(one.drugs)}", 2, "- ")
        for one in used
    ]
    ask = " (confirm the model-labelled ones, or bring your own with --codes)"
    title = "Lists" + ask * any(one.origin == MODEL_LABELLED for one in used)
    return ["\n".join([title, *lines])] * bool(used)


def parts(contracts: Contracts, with_matches: bool = True) -> dict[str, str]:
    """The read-back of each decision, by subject."""
    protocol, cohort, analysis = contracts.protocol, contracts.cohort, contracts.analysis
    grounding = contracts.grounding if with_matches else None
    found = {}
    for place, (read, applied) in enumerate(zip(protocol.arms, cohort.arms, strict=True)):
        role = ", the treatment" if place == 0 else ", the reference" if place == len(cohort.arms) - 1 else ""
        meanings = [
            words.subject(one.events) + f" (named {one.name})" * (one.name != read.name) for one in (read, applied)
        ]
        found[f"arm {read.name}"] = _part(
            f"Arm {read.name}{role}", read.text, meanings, _supplies(cohort.supplies_of(applied.events), grounding)
        )
    of_arms = [supply for arm in cohort.arms for supply in cohort.supplies_of(arm.events)]
    details = _supplies([one for one in cohort.supplies if one not in of_arms], grounding)
    details += [wrapped(f"{cohort.clock}s", 2, "Clock:   "), *_choices(cohort.choices)]
    found["time_zero"] = _part(
        "Time zero",
        protocol.time_zero.text,
        [design_words.time_zero(one.time_zero) for one in (protocol, cohort)],
        details,
    )
    plans = {plan.id: plan for plan in contracts.eligibility.criteria}
    for criterion in in_order(protocol.criteria):
        plan = plans.get(criterion.id)
        policy = words.if_unknown(criterion.if_unknown)
        meanings, details = [words.rule(criterion.rule) + policy], []
        if plan:
            usual = criterion.if_unknown or ("fail" if criterion.side == "inclusion" else "pass")
            run = (words.rule(plan.rule) if plan.rule else "waived") + policy
            run += words.if_unknown(plan.if_unknown) * (plan.if_unknown != usual)
            meanings.append(run + "; a row that names no admission joins one by its time" * plan.unlinked_by_time)
            details = [*_supplies(plan.supplies, grounding), *_choices(plan.choices)]
        if with_matches and criterion.id in protocol.places:
            details.append(wrapped(protocol.places[criterion.id], 2, "Place:   "))
        found[criterion.id] = _part(
            f"{criterion.id}, {criterion.side}" + f" {criterion.order}" * with_matches,
            criterion.text,
            meanings,
            details,
        )
    for subject, part in endpoints.parts(protocol, analysis).items():
        details = [*part.lines, *_supplies(part.supplies, grounding), *_choices(part.choices)]
        found[subject] = _part(part.title, part.text, part.meanings, details)
    found |= {f"variant {one.name}": _variant(one, contracts, with_matches) for one in protocol.variants}
    for subject, notes in protocol.notes.items():
        found[subject] = "\n".join([found.get(subject, subject), *_noted(notes)])
    return found


def _noted(notes: Sequence[str]) -> list[str]:
    return [
        wrapped(f"the model {note}", 2, "Model:   ") if is_of_a_model(note) else wrapped(note, 2, "Note:    ")
        for note in notes
    ]


def _variant(variant: Variant, contracts: Contracts, with_matches: bool) -> str:
    """Its own words, and the read-back of each part that comes out otherwise than the study's."""
    if variant.name not in contracts.variants:
        return _part(f"Variant {variant.name}", variant.text, [variant_words.variant(variant), "not computed"], [])
    study, own = _applied(contracts), _applied(contracts.of_variant(variant.name))
    details = [wrapped(f"{part}: {text}", 2, "Differs: ") for part, text in own.items() if text != study.get(part)]
    branch = contracts.variants[variant.name]
    if branch.cohort and with_matches:
        supplies = [one for one in branch.cohort.supplies if one not in contracts.cohort.supplies]
        details += _supplies(supplies, contracts.grounding)
    return _part(f"Variant {variant.name}", variant.text, [variant_words.variant(variant)], details)


def _applied(contracts: Contracts) -> dict[str, str]:
    cohort, analysis = contracts.cohort, contracts.analysis
    found = {"time zero": design_words.time_zero(cohort.time_zero)}
    found |= {f"arm {arm.name}": words.subject(arm.events) for arm in cohort.arms}
    found |= {one.id: words.rule(one.rule) for one in contracts.eligibility.criteria if one.rule}
    found |= {f"covariate {one.text}": endpoints.trait(one) for one in analysis.covariates}
    if analysis.generated:
        found["generated covariates"] = ", ".join(
            method_words.family(one.family) for one in analysis.generated.families
        )
    if primary := analysis.primary:
        found[f"follow-up of {primary.outcome.id}"] = endpoint_words.risk_window(primary.outcome)
    return found | ({"method": endpoints.method(analysis.variants[PRIMARY])} if analysis.variants else {})


def _part(title: str, text: str, meanings: Sequence[str], details: Sequence[str]) -> str:
    lines = [title, *([wrapped(text, 2, "Words:   ")] if text else [])]
    lines += [
        wrapped(meaning, 2, label)
        for label, meaning in zip(("Read as: ", "Applied: "), dict.fromkeys(meanings), strict=False)
    ]
    return "\n".join([*lines, *details])


def _choices(choices: Sequence[Choice]) -> list[str]:
    return [wrapped(f"{one.topic}: {one.value} ({ORIGINS[one.origin]})", 2, "Choice:  ") for one in choices]


def _supplies(supplies: Sequence[Supply], grounding: Grounding | None) -> list[str]:
    lines = []
    for supply in supplies:
        for feed in supply.feeds:
            matches = _matches(supply, feed, grounding) if grounding else _selection(feed)
            lines.append(wrapped(f"{supply.concept.name} in {feed.binding}: {matches}", 2, "Matched: "))
        if grounding and (grounded := grounding.of(supply.concept)):
            lines += _noted([f"{note}, to find {supply.concept.name}" for note in grounded.notes])
        scales = [supply.scale, *(feed.scale for feed in supply.feeds)]
        if conversions := dict.fromkeys(one for scale in scales if scale for one in _conversions(scale)):
            lines.append(wrapped("; ".join(conversions), 2, "Units:   "))
    return lines


def _selection(feed: Feed) -> str:
    values = [value for found in feed.selector.values.values() for value in found]
    return (
        "all rows"
        if feed.selector.everything
        else "; ".join([*values, *filter(None, [words.codes(feed.selector.prefixes)])]) or "nothing"
    )


def counted_and_not(supply: Supply, feed: Feed, grounding: Grounding) -> tuple[list[Found], list[Found]] | None:
    """The names and codes that count, and those that were passed over. None if the feed was not surveyed."""
    grounded = grounding.of(supply.concept)
    candidates = grounded.candidates if grounded else ()
    candidate = next((one for one in candidates if (one.binding, one.scale) == (feed.binding, feed.scale)), None)
    if not candidate:
        return None
    names = feed.selector.values.get("name", ())
    dropped = [
        one
        for one in candidate.found
        if any(one.label.endswith(name) for name in candidate.suspect if name not in names)
        or (one.code and one.code not in feed.selector.values.get("code", ()))
    ]
    kept = [one for one in candidate.found if one not in dropped]
    return (
        [*kept, *(one for one in candidate.brand_only if one.label in names)],
        [*dropped, *candidate.passed_over, *(one for one in candidate.brand_only if one.label not in names)],
    )


def _matches(supply: Supply, feed: Feed, grounding: Grounding) -> str:
    if not (groups := counted_and_not(supply, feed, grounding)):
        return _selection(feed)
    lines = []
    for lead, group in zip(("", "Not counted: "), groups, strict=True):
        lines += [f"{lead}{one.label} ({_counts(one)})" for one in group] or ["nothing"] * (not lead)
    return lines[0] if len(lines) == 1 else "".join(f"\n  {line}" for line in lines)


def _counts(found: Found) -> str:
    return counted(found.rows, "row") + (f", {counted(found.patients, 'patient')}" if found.patients else "")


def _conversions(scale: Scale) -> list[str]:
    found = [
        f"1 {unit or '(no unit)'} = {factor:.6g} {scale.unit}" for unit, factor in scale.factors.items() if factor != 1
    ]
    return found + [words.formula(scale)] * bool(scale.formula)


def _binding(binding: Binding, is_proposed: bool) -> str:
    """All of one that a model wrote, since nobody has checked it yet."""
    said = ["(written by a model) " * is_proposed + f"table {binding.table}"]
    for step in binding.steps:
        match step:
            case Join():
                said.append(f"joined to {step.join} on {step.match}")
            case Filter():
                said.append(f"where {' '.join(step.where.split())}")
            case Latest():
                said.append(f"the latest {step.latest} per {', '.join(step.per)}")
            case Unnest():
                said.append(f'{step.unnest} split at "{step.separator}"')
    said += [
        f"{name} is {binding.fields[name]}"
        for name in (binding.fields if is_proposed else _MAIN_FIELDS)
        if name in binding.fields
    ]
    said += [word.replace("_", " ") for word in (*binding.records, *binding.caveats) if is_proposed]
    return "; ".join(
        said
        + ([f"by {binding.clock}"] if "time" in binding.fields else [])
        + [f"zone {binding.dates.zone}"] * bool(binding.dates.zone)
        + [f"prepared by {', '.join(one.name for one in binding.prepared)}"] * bool(binding.prepared)
    )


def attrition(results: Results) -> str:
    arms = list(results.steps[0].remaining)
    rows: list[list[object]] = [["Step", *arms, "Removed", "Met", "Unknown"]]
    for earlier, step in zip((None, *results.steps), results.steps, strict=False):
        counts = (
            [
                sum(earlier.remaining.values()) - sum(step.remaining.values()),
                sum(step.met.values()),
                sum(step.unknown.values()),
            ]
            if earlier
            else [""] * 3
        )
        rows.append([f"after {step.criterion_id}" if earlier else "base cohort", *step.remaining.values(), *counts])
    left_out = "; ".join(f"{count:,} {reason}" for reason, count in results.left_out.items()) or "nobody"
    note = "Attrition (Met and Unknown count the whole base cohort)"
    lines = [note, wrapped(left_out, 2, "Left out of the base cohort: "), table(rows)]
    if results.variants:
        sizes = [
            [name, sum(one.steps[0].remaining.values()), *one.steps[-1].remaining.values()]
            for name, one in results.variants.items()
        ]
        lines += ["", "Eligible patients in each variant", table([["Variant", "Base cohort", *arms], *sizes])]
    return "\n".join(lines)


def questions(asked: Sequence[Question]) -> str:
    return "\n\n".join(
        [f"{counted(len(asked), 'question')} to answer before there is a cohort.", *map(question, asked)]
    )


def question(one: Question) -> str:
    lines = [
        f"{one.id}, about {one.about}",
        *([wrapped(one.words, 2, "Words: ")] if one.words else []),
        wrapped(one.text, 2),
    ]
    for place, option in enumerate(one.options, start=1):
        counts = ", ".join(f"{arm} {count:,}" for arm, count in one.counts.get(option, {}).items())
        lines.append(
            wrapped(option + " (default)" * (option == one.default) + f": {counts}" * bool(counts), 2, f"{place}. ")
        )
    lines += ["  Words in answer to this one go to the model as a hint."] * one.takes_note
    return printable("\n".join(lines + [f"  Counts are {one.counted}."] * bool(one.counts)))
