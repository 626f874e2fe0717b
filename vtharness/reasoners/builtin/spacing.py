"""Several records of one kind, so far apart or so close together. The last of them stands for all."""

from vtharness.contracts import rules
from vtharness.contracts.endpoints import AFTER_TIME_ZERO
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import PICKING, SETTINGS, Clause, Mark, Misfit, Stretch, Tie, Times, When, only
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Parts, values, word

_A_DAY = Duration(amount=1, unit="days")
_OF_SPACING = ("apart", "close")


def on_apart(parts: Parts) -> tuple[Stretch | Mark, ...]:
    signs = [one for one in only(parts, Word) if one.type in ("CMP", "IN")]
    if set(values(parts, "MARK")) - {"any"} or any(one.type == "IN" and one.text.lower() == "during" for one in signs):
        raise Misfit
    terms = (_term(str(sign.value or "<="), length) for sign, length in zip(signs, only(parts, Duration), strict=True))
    return *terms, *[Mark("unanchored")] * (not word(parts, "APART", "SEPARATED"))


def _term(sign: str, length: Duration) -> Stretch:
    """Days are whole, so more than 30 are at least 31."""
    if length.amount <= 0 or ("=" not in sign and length.unit != "days"):
        raise Misfit
    amount = length.amount + {">": 1, "<": -1}.get(sign, 0)
    return Stretch("apart" if ">" in sign else "close", Duration(amount=amount, unit=length.unit))


def on_apart_between(parts: Parts) -> tuple[Stretch, ...]:
    (longest,), (shortest,) = only(parts, Duration), values(parts, "NUMBER")
    return _term(">=", Duration(amount=whole(shortest), unit=longest.unit)), _term("<=", longest)


def is_spaced(clause: Clause) -> bool:
    return any(one.term in _OF_SPACING for one in clause.of(Stretch))


def check_spacing(clause: Clause) -> None:
    """A bare "within 90 days" lies between the records only where a whole window follows it."""
    if is_spaced(clause) and not clause.has(Times):
        raise Misfit
    if Mark("unanchored") in clause.after:
        later = only(clause.after[clause.after.index(Mark("unanchored")) :], When)
        if not later or len(later[0].window.bounds) < 2:
            raise Misfit


def spaced(context: Context, clause: Clause, events: rules.Events) -> rules.Truth:
    """One record in the window, with the others in it before that one."""
    terms = {one.term: one.value for one in clause.of(Stretch) if isinstance(one.value, Duration)}
    (times,), window, by_day = clause.of(Times), events.window, "days" in clause.marks
    earlier = times.number - (times.operator == ">=")
    if len(terms) < len(clause.of(Stretch)) or terms.keys() - {*_OF_SPACING} or ">" not in times.operator:
        raise Misfit
    if earlier < 1 or clause.has(Tie) or clause.marks & {"new", *PICKING} - SETTINGS.keys():
        raise Misfit
    if "apart" in terms and earlier > 1:
        raise Misfit('Only two records can be asked to lie so far apart. For more, write "on different days".')
    if (window.stay or window.holds) if window else not context.is_outcome:
        raise Misfit('Give them a window, such as "in the year before time zero".')
    least = terms.get("apart", _A_DAY if by_day else None)
    if by_day and least and least.is_elapsed:
        raise Misfit
    end = Bound(anchor="row", offset=least and -least, inclusive=bool(least))
    # The two spans end together, so one holds the other, and what lies in each lies in both.
    starts = [Bound(anchor="row", offset=-terms["close"], inclusive=True)] if "close" in terms else []
    opening = window.start if window else AFTER_TIME_ZERO
    near = tuple(
        rules.Near(
            events=events.model_copy(update={"window": Window(start=start, end=end)}),
            at_least=earlier,
            of="days" if by_day and earlier > 1 else None,
        )
        for start in ([*starts, opening] if opening or not starts else [*starts])
    )
    return rules.Exists(events=events.model_copy(update={"near": near}))
