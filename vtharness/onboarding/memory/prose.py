"""A lesson in words, for the person who accepts it and for the skill."""

from vtharness.contracts.questions import CODES_FOR, WITHOUT_HISTORY
from vtharness.knowledge.lessons import Lesson, Source
from vtharness.study.recalling import NAME_OF

_PARTS = {"I": "an inclusion", "E": "an exclusion", "O": "an outcome", "arm": "an arm", "time_zero": "time zero"}
_PARTS |= {"arms": "the arms' text", "follow_up": "follow-up", "analysis": "the analysis", "variant": "a variant"}
_DECIDED = {"Cohort": "arms and time zero", "Eligibility": "criteria", "Endpoint": "outcomes and covariates"}


def statement(lesson: Lesson) -> str:
    name, quoted = lesson.topic.removeprefix(CODES_FOR).strip(), " ".join(lesson.quoted.split())
    words = f'"{quoted}"' if quoted else "the same words as in its origin"
    where = f"Where {_PARTS.get(lesson.part, 'a passage')} has {words}"
    answered = f'"{lesson.topic}" is answered "{lesson.answer}"'
    match lesson.form, lesson.scope:
        case "list", "site":
            return (
                "Every study at this site takes the terminology's code lists as they are offered, with history codes, "
                "unless the site has learned something else of that name. Most are model-labelled."
            )
        case "list", _ if lesson.answer == WITHOUT_HISTORY:
            return f'Of the list that is offered for "{name}", while it stays the same, history codes are left out.'
        case "list", _:
            codes = f": {quoted}" * bool(quoted)
            return f'The list that is offered for "{name}" is confirmed, while it stays the same{codes}.'
        case "codes", "words":
            return f'{where}, the codes of "{name}" are {lesson.answer}.'
        case "codes", _:
            return f'Where a protocol names "{name}" without codes, they are {lesson.answer}.'
        case "rewording", _:
            return f'{where}, and is not understood, it is read as "{lesson.answer}".'
        case "definition", _:
            when = "the same names are listed for it" if lesson.asked else "it is not found"
            return f'When {when}, "{quoted or lesson.topic.removeprefix(NAME_OF)}" is {lesson.answer}.'
        case "bindings", _:
            tables = ", ".join(f"{name} ({one.table})" for name, one in lesson.bindings.items())
            return f"A model is not asked again for the {lesson.topic}, which are its repaired bindings: {tables}."
        case _, "words":
            return f"{where}, {answered}."
        case _, "concept":
            among = f" Among them: {quoted}." * bool(quoted)
            return f"While the question shows the same names and rows as it did, {answered}.{among}"
    scope = f"For the {_DECIDED[lesson.role]} of every study" if lesson.is_widened else "In every study"
    limit = f", for horizons of up to {lesson.within_days} days" * bool(lesson.within_days)
    limit += ", while the skills say the same of it" * bool(lesson.asked)
    return f"{scope} at this site, {answered}{limit}."


def origin(one: Source) -> str:
    accepted = f", accepted by {one.accepted_by}" * bool(one.accepted_by)
    return f"{one.study}, revision {one.revision}, {one.question}, by {one.by} on {one.at:%Y-%m-%d}{accepted}"


def paragraph(lesson: Lesson) -> str:
    origins = f" From {'; '.join(map(origin, lesson.origins))}." * bool(lesson.origins)
    return f"{lesson.id}: {statement(lesson)}{origins}"
