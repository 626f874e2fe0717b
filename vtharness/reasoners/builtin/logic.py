"""Grammar actions that join clauses, and the rules by which words reach from one clause to its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vtharness.reasoners.builtin.drafts import (
    ALL,
    DEMOGRAPHIC,
    PICKING,
    QUANTIFIERS,
    RECORDS,
    STATES,
    STATISTICS,
    UNCLEAR_WINDOW,
    WEAK_PAST,
    Clause,
    Draft,
    Logic,
    Mark,
    Misfit,
    Modifier,
    Stretch,
    Tested,
    Tie,
    Times,
    When,
    clauses,
    each_clause,
    negated,
    only,
    window_is_set_off,
)
from vtharness.reasoners.builtin.parser import Parts, word
from vtharness.reasoners.builtin.replacing import REPLACES
from vtharness.reasoners.builtin.subjects import MIXED, Link
from vtharness.reasoners.builtin.ties import could_continue_a_tie

_UNCLEAR_NO = 'It is not clear how far "no" reaches. Repeat it for each part, or add brackets.'
_OF_WHOM = 'The age or sex could hold for the part after "or" too. Write "women with (A or B)", or "..., or B".'
_FOR_EACH = "It is not clear whether what narrows one part narrows the other too. Say it for each, or use sub-items."


@dataclass(frozen=True)
class Links:
    members: tuple[Draft, ...]
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Statement:
    draft: Draft
    loose_end: int | None


def drafts(parts: Parts) -> list[Draft]:
    return [part for part in parts if isinstance(part, Clause | Logic)]


def on_loose_end(parts: Parts) -> Link:
    return Link(1 if word(parts, "OR") else ALL, 0)


def on_statement(parts: Parts) -> Statement:
    return Statement(drafts(parts)[0], next((link.needed for link in only(parts, Link)), None))


def on_links(parts: Parts) -> Links:
    (member,) = drafts(parts)
    if not only(parts, Links):
        return Links((member,), ())
    (earlier,), (link,) = only(parts, Links), only(parts, Link)
    # Nobody is both, so "men over 45 and women over 55" means either.
    if link.needed == ALL and {_sex_of(earlier.members[-1]), _sex_of(member)} == {"female", "male"}:
        link = replace(link, needed=1)
    left, right = clauses(earlier.members[-1])[-1], clauses(member)[0]
    left_is_open = not _is_enclosed(earlier.members[-1], -1)
    if (
        left_is_open
        and not _is_enclosed(member, 0)
        and _could_be_a_list(left, right)
        and not (link.pause and left.subjects.family == "sex")
    ):
        raise Misfit
    if link.needed == 1 and not link.pause and _may_be_of_the_same_people(earlier.members[-1], right):
        raise Misfit(_OF_WHOM)
    if left_is_open and not link.pause and could_continue_a_tie(left, right):
        raise Misfit
    if is_greedy(earlier.members[-1]) or (
        left.subjects.needed not in (1, ALL) and left.subjects.enclosed and not left.after
    ):
        raise Misfit
    if left.subjects.family == "sex" and not left.after and not link.pause and _sex_of(member):
        raise Misfit
    if (
        left.subjects.family == right.subjects.family == "age"
        and not right.before
        and not right.subjects.things[0].name
    ):
        # "Age 18 or over and under 80" is one test.
        if right.subjects.things[0].implies and not only(left.after[-1:], Mark):
            raise Misfit
    if not link.pause and link.needed:
        for clause, outer in (
            (left, left.after if left_is_open else True),
            (right, right.before or _is_enclosed(member, 0)),
        ):
            subjects = clause.subjects
            if len(subjects.things) > 1 and not outer and not subjects.enclosed and subjects.needed != link.needed:
                raise Misfit(MIXED)
    starts_anew = "people" in {mark.kind for mark in only(right.before[:1] or right.subjects.things[0].implies, Mark)}
    if link.needed == ALL and (starts_anew or (right.subjects.family == "sex" and right != member)):
        raise Misfit('"And" between two kinds of patient could mean either or both. Write "or", or two criteria.')
    return Links((*earlier.members, member), (*earlier.links, link))


def _may_be_of_the_same_people(earlier: Draft, later: Clause) -> bool:
    """In "women with A or B", those with B may have to be women too."""
    if not isinstance(earlier, Logic) or earlier.needed != ALL or not earlier.members[1:]:
        return False
    first, last = clauses(earlier)[0].subjects.family, clauses(earlier)[-1].subjects.family
    return first in DEMOGRAPHIC and not {last, later.subjects.family} & DEMOGRAPHIC and "people" not in later.marks


def _sex_of(draft: Draft) -> str | None:
    first = clauses(draft)[0]
    is_plain = not (isinstance(draft, Logic) and draft.operator != "needed") and "not" not in first.marks
    return first.subjects.things[0].name if is_plain and first.subjects.family in ("sex", "age") else None


def is_greedy(draft: Draft) -> bool:
    return isinstance(draft, Logic) and (draft.greedy or is_greedy(draft.members[-1]))


def _is_enclosed(draft: Draft, side: int) -> bool:
    return isinstance(draft, Logic) and (
        (draft.enclosed and draft.needed != ALL) or _is_enclosed(draft.members[side], side)
    )


def _could_be_a_list(left: Clause, right: Clause) -> bool:
    """Then it is one, and its modifiers are shared: "received A or B in the week before"."""
    family = left.subjects.family
    same = family == right.subjects.family and family in ("drug", "lab", "coded", "encounter", "sex", "place")
    return same and not left.after and not right.before and not right.subjects.enclosed


def on_chain(parts: Parts) -> Draft:
    (chain,) = only(parts, Links)
    members, links = list(chain.members), chain.links
    if not links:
        return members[0]
    members, denied = _scope_of_no(members, links)
    members = _shared(_with_shared_ties(members, links), links)
    kinds = {link.needed for link in links} - {None}
    if len(kinds) > 1:
        return _grouped(members, links)
    joiners = sum(link.needed is not None for link in links)
    if kinds and (links[-1].needed is None or 1 < joiners < len(links)):
        raise Misfit
    needed = next(iter(kinds), None)
    if needed is None and all(clauses(member)[0].subjects.family in DEMOGRAPHIC for member in members[:-1]):
        needed = ALL if len({clauses(member)[0].subjects.family for member in members}) == len(members) else None
    joined = Logic("needed", tuple(members), needed)
    return negated(joined) if denied else joined


def _grouped(members: list[Draft], links: Sequence[Link]) -> Draft:
    """Punctuation groups "A and B, or C"."""
    strongest = max(link.pause for link in links)
    outer = {link.needed for link in links if link.pause == strongest}
    inner = {link.needed for link in links if link.pause < strongest}
    if strongest == 2:
        outer, inner = outer - {None}, inner - {None}
    if len(outer) != 1 or len(inner) != 1 or None in outer | inner:
        raise Misfit(MIXED)
    groups: list[list[Draft]] = [[members[0]]]
    for link, member in zip(links, members[1:], strict=True):
        groups += [[]] * (link.pause == strongest)
        groups[-1].append(member)
    (within,), (between,) = inner, outer
    return Logic("needed", tuple(Logic("needed", tuple(g), within) if g[1:] else g[0] for g in groups), between)


def _scope_of_no(members: list[Draft], links: Sequence[Link]) -> tuple[list[Draft], bool]:
    """ "No A or B" denies both. Returns the members, and whether the whole chain is denied."""
    denies = [any("not" in clause.marks for clause in clauses(member)) for member in members]
    first = members[0]
    for place, link in enumerate(links):
        left, right = clauses(members[place])[-1], clauses(members[place + 1])[0]
        if link.nor and not denies[0]:
            raise Misfit
        if not any(denies[: place + 1]) or denies[place + 1] or link.needed is None:
            continue
        if link.needed == ALL or (right.subjects.family in DEMOGRAPHIC and not link.nor):
            if link.needed == ALL and not right.before and not right.of(Tested) and right.subjects.family not in STATES:
                raise Misfit(_UNCLEAR_NO)
            continue
        shares_a_window = not left.of(When) and not left.of(Tested)
        plain_chain = isinstance(first, Clause) and Mark("not") in first.before and not any(denies[1:])
        if (
            isinstance(first, Clause)
            and plain_chain
            and all(one.needed != ALL for one in links)
            and (link.nor or shares_a_window)
        ):
            return [replace(first, before=tuple(m for m in first.before if m != Mark("not"))), *members[1:]], True
        if not link.pause or link.nor:
            raise Misfit(_UNCLEAR_NO)
    return members, False


def _with_shared_ties(members: list[Draft], links: Sequence[Link]) -> list[Draft]:
    """As a window does, a tie at the end of a plain list applies to every member. Other narrowings are asked about."""
    narrowing = PICKING | {"primary"}
    for place in reversed(range(len(links))):
        earlier, later = clauses(members[place])[-1], clauses(members[place + 1])[-1]
        if earlier.subjects.family != later.subjects.family or links[place].pause == 2:
            continue
        opening = {mark.kind for mark in only(earlier.before, Mark)} & narrowing
        closing = {mark.kind for mark in only(later.after, Mark)} & narrowing - earlier.marks
        is_open = not earlier.of(When) and not earlier.of(Tie) and not earlier.marks & WEAK_PAST
        if (opening - later.marks and not later.before) or (is_open and (closing or only(later.after, Stretch))):
            raise Misfit(_FOR_EACH)
        if is_open and (ties := only(later.after + later.inherited, Tie)):
            if {mark.kind for mark in only(later.before, Mark)} - {"any", "plain", "first_ever"} - earlier.marks:
                raise Misfit(_FOR_EACH)
            members[place] = given(members[place], tuple(ties))
    return members


def _shared(members: list[Draft], links: Sequence[Link]) -> list[Draft]:
    """A window at the end applies to the members before it. Opening words apply to the members after them."""
    for place in reversed(range(len(links))):
        later = clauses(members[place + 1])[-1]
        whens = only(later.after + later.inherited, When)
        earlier = clauses(members[place])[-1]
        if not whens and Mark("lifelong") in later.after + later.inherited and links[place].needed != ALL:
            members[place] = given(members[place], (Mark("lifelong"),))
        if not whens or earlier.of(When) or _is_dated(earlier):
            continue
        if any(when.window.holds for when in whens) and earlier.subjects.family not in STATES:
            if earlier.subjects.family != "death":
                raise Misfit(UNCLEAR_WINDOW)
            whens = [replace(when, window=when.window.model_copy(update={"holds": None})) for when in whens]
        is_whole_record = all(when.window.is_history for when in whens)
        if earlier.marks & {"ever", "never"} and not is_whole_record:
            continue
        if links[place].needed == ALL and "not" in later.marks and "not" not in earlier.marks:
            continue
        if earlier.marks & WEAK_PAST:
            alike = earlier.subjects.family == later.subjects.family and links[place].needed != ALL
            if alike and not links[place].pause and not is_whole_record:
                raise Misfit(UNCLEAR_WINDOW)
            continue
        # "Diabetes or use of insulin in the past year" is no plain list.
        own_words = set(later.before) - {Mark("any")} or later.of(Tested) or later.marks & (RECORDS | {"drug"})
        is_apart = links[place].pause == 2 or own_words
        is_borrowed = is_apart and not is_whole_record and not window_is_set_off(later)
        members[place] = given(members[place], (*[Mark("borrowed")] * bool(is_borrowed), *whens))
    for place in range(len(links)):
        earlier, later = clauses(members[place])[0], clauses(members[place + 1])[0]
        opening = earlier.before + earlier.inherited
        passed: list[Modifier] = list(only(opening, When))
        passed += [mark for mark in only(opening, Mark) if mark.kind in RECORDS]
        if not later.before and not later.of(When):
            passed += [mark for mark in only(opening, Mark) if mark.kind in ("current", "still")]
            passed += [mark for mark in only(opening, Mark) if mark.kind == "by_zero" and not later.marks & WEAK_PAST]
            passed += [mark for mark in only(opening, Mark) if mark.kind in WEAK_PAST]
        passed += [Mark("lifelong")] * (Mark("lifelong") in opening and links[place].needed != ALL)
        tested_alike = earlier.subjects.family == later.subjects.family == "lab" and later.of(Tested)
        opens_with = {mark.kind for mark in only(earlier.before, Mark)} & (STATISTICS | {"all"})
        if tested_alike and opens_with and not later.marks & (STATISTICS | QUANTIFIERS) and not later.before:
            raise Misfit("It is not clear whether the second test uses the same value as the first. Say it for each.")
        if (
            only(earlier.before, Times)
            and not later.before
            and not earlier.after
            and later.subjects.family not in STATES
        ):
            raise Misfit("It is not clear whether the count covers the second part too.")
        members[place + 1] = given(members[place + 1], tuple(passed))
    return members


def _is_dated(clause: Clause) -> bool:
    return bool(clause.marks & {"at_zero", "on_the_day", "by_zero"})


def given(draft: Draft, outer: tuple[Modifier, ...]) -> Draft:
    """Each clause takes the outer modifiers that concern it and that it does not state itself."""

    def takes(clause: Clause, modifier: Modifier) -> bool:
        family, marks = clause.subjects.family, clause.marks
        if isinstance(modifier, When):
            return family not in STATES and not _own_window(clause)
        if isinstance(modifier, Mark):
            kind = modifier.kind
            if kind in RECORDS:
                return family in ("drug", "following") and not marks & RECORDS
            if kind in STATISTICS | {"all"}:
                return not marks & (STATISTICS | QUANTIFIERS)
            if kind in WEAK_PAST | {"lifelong", "borrowed"}:
                return family not in STATES and not clause.of(When)
            if kind in ("at_zero", "on_the_day", "by_zero"):
                return not clause.of(When) and not marks & WEAK_PAST
            if kind in ("current", "still", "per_day", "per_dose", "dosage", "total") or kind.startswith("label:"):
                return family not in STATES
            return (
                kind.startswith(("zero_", REPLACES)) or (kind == "procedure" and family == "coded") or kind == "primary"
            )
        return not (isinstance(modifier, Tie) and modifier in clause.of(Tie))

    def _own_window(clause: Clause) -> bool:
        return bool(clause.of(When)) or (_is_dated(clause) and clause.subjects.family != "lab")

    def extended(clause: Clause) -> Clause:
        return replace(clause, inherited=clause.inherited + tuple(m for m in outer if takes(clause, m)))

    return each_clause(draft, extended)
