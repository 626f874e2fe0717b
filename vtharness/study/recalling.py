"""Gives a study the words that its site has learned: rewordings, codes, and what things are called there.

Options are taken where they are asked, in `roles/loop.py`.
"""

from collections.abc import Callable, Iterator, Sequence

from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.questions import CODES_FOR, Question
from vtharness.contracts.study import Inputs, State
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.lessons import Lesson, Memory, agreed, mark, part_of
from vtharness.knowledge.lists import Names, key_of
from vtharness.knowledge.packs import Library, merged
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.reasoners.builtin.nearest import with_codes
from vtharness.roles import script as scripts
from vtharness.roles.definitions import definition_of

NAME_OF = "name of "
_NOT_FOUND = ("no match of ", "source of ")


def recalled(inputs: Inputs, library: Library, is_new: Callable[[], bool], derive: Callable[[Inputs], State]) -> State:
    """Derives again while a lesson removes a question. `is_new` says that the study has never had products."""
    memory = library.memory
    script = _without_forgotten(inputs.script, memory)
    while True:
        # From the first answers each time, so that no default that was taken on the way stays.
        state = derive(inputs.model_copy(update={"script": script}))
        defaulted = (one.question for one in state.answered if one.origin == "default")
        asked = [*shown(state), *(one for one in defaulted if one.id not in inputs.answers)]
        before = script
        for question in asked if memory.lessons else ():
            script = _reworded(script, question, memory)
        if any(one.form == "definition" for one in memory.lessons):
            script = _defined(script, asked, _drugs(state) if is_new() else set(), library)
        if script == before:
            return state


def shown(state: State) -> list[Question]:
    """The open questions, with those that they stand for."""
    return [each for one in state.questions for each in (one, *one.covers)]


def lessons_taken(state: State) -> list[str]:
    of_words = (one.lessons for one in state.inputs.script.entries if one.is_learned)
    return [identity for own in (*(one.lessons for one in state.answered), *of_words) for identity in own]


def would_settle(name: str, question: Question, names: Names) -> bool:
    """Whether the question is asked for want of what `name` is called at the site."""
    if question.topic == "wording" or question.topic.startswith(CODES_FOR):
        is_known = key_of(name) in names.drugs or key_of(name) in names.measurements
        return not is_known and not question.lists and bool(mentions(question.words, name))
    if not question.topic.startswith(_NOT_FOUND):
        return False
    sought = question.topic.partition(" of ")[2]
    test = names.terms.measurements.get(sought)
    inputs = (test.input, test.companion.measurement if test.companion else None) if test else ()
    return known_as(name, names) in {key_of(one) for one in (sought, *names.terms.ingredients(sought), *inputs) if one}


def known_as(name: str, names: Names) -> str:
    """The same for all of a thing's names."""
    key = key_of(name)
    return key_of(names.measurements.get(key) or names.drugs.get(key) or name)


def _without_forgotten(script: Script, memory: Memory) -> Script:
    """The entries keep the lessons' ids, so they are asked about again and take no other lesson unseen."""
    for entry in script.entries:
        if entry.is_learned and not memory.has_all(entry.lessons):
            is_added = entry.part == "definition"
            script = scripts.revised(script, entry.id, remove=True) if is_added else scripts.restored(script, entry.id)
    return script


def _reworded(script: Script, question: Question, memory: Memory) -> Script:
    entry = next((one for one in script.entries if one.id == question.about), None)
    if not entry or not entry.written or entry.reworded or entry.removed or entry.given or entry.lessons:
        return script
    here = (question.topic, part_of(entry.id), mark(entry.written))
    lesson = agreed(one for one in memory.lessons if (one.topic, one.part, one.words) == here)
    if lesson and lesson.form == "rewording":
        return _marked(scripts.revised(script, entry.id, lesson.answer), entry, [lesson])
    if not question.topic.startswith(CODES_FOR):
        return script
    words, used = entry.words, list[Lesson]()
    for name in question.topic.removeprefix(CODES_FOR).strip().split(", "):
        known = memory.about(f"{CODES_FOR} {name}")
        lesson = agreed(one for one in known if not one.words or (one.part, one.words) == here[1:])
        coded = with_codes(words, name, lesson.answer) if lesson and lesson.form == "codes" else None
        if not lesson or not coded:
            return script
        words, used = coded, [*used, lesson]
    return _marked(scripts.revised(script, entry.id, words), entry, used)


def _defined(script: Script, asked: Sequence[Question], drugs: set[str], library: Library) -> Script:
    names, memory = Names(library), library.memory
    # A definition that was learned and then taken out is not brought back.
    entries = (one for one in script.entries if one.part == "definition" and (one.lessons or not one.removed))
    taken = {known_as(name, names) for one in entries if (found := definition_of(one)) for name in found.names}
    taken |= {known_as(one.name, names) for one in library.lists}
    holds = merged(library.sections("Grounding"), GroundingFacts).holds
    # A class that matches other members raises no question, and would miss this one unseen.
    members = {key_of(one) for name in drugs for one in names.terms.ingredients(name) if one != name}
    members -= {key_of(name) for held in holds.values() for name in held}

    def is_wanted(lesson: Lesson, name: str) -> bool:
        if lesson.asked:
            return any(mark(one.text) == lesson.asked for one in asked)
        return key_of(name) in members or any(would_settle(name, one, names) for one in asked)

    for topic in dict.fromkeys(one.topic for one in memory.lessons if one.form == "definition"):
        name = topic.removeprefix(NAME_OF)
        if key_of(name) not in taken and (lesson := agreed(one for one in memory.about(topic) if is_wanted(one, name))):
            script = scripts.revised(script, "definition", f"{lesson.quoted or name}: {lesson.answer}")
            script = _marked(script, script.entries[-1], [lesson])
    return script


def _drugs(state: State) -> set[str]:
    so_far = state.contracts or state.plans_so_far
    return {one.concept.name for one in so_far.grounding.concepts if one.concept.domain == "drug"} if so_far else set()


def _marked(script: Script, entry: Entry, lessons: Sequence[Lesson]) -> Script:
    def entries() -> Iterator[Entry]:
        for one in script.entries:
            yield one.model_copy(update={"lessons": tuple(each.id for each in lessons)}) if one.id == entry.id else one

    return script.model_copy(update={"entries": tuple(entries())})
