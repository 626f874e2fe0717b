"""Gives a study the words that its site has learned: rewordings, codes, and what things are called there.

Options are taken where they are asked, in `roles/loop.py`.
"""

from collections.abc import Callable, Iterator, Sequence

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.questions import CODES_FOR, Answer, Question, without_history
from vtharness.contracts.rules import Exists, Score
from vtharness.contracts.study import Inputs, State
from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.lessons import Lesson, Memory, agreed, mark, part_of
from vtharness.knowledge.lists import Names, key_of
from vtharness.knowledge.packs import Library, merged
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.glossary import mentions, split_definition
from vtharness.reasoners.builtin.names import Key
from vtharness.reasoners.builtin.nearest import has_examples
from vtharness.reasoners.builtin.uncoded import coded, only_codes, same_for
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
        # A passage whose learned answer is gone waits for a person.
        asked = [one for one in asked if not ((own := inputs.answers.get(one.id)) and own.origin == "learned")]
        before, script = script, _without_codes_in_a_history(script, state, library)
        for question in asked if memory.lessons else ():
            script = _reworded(script, question, memory)
        has_codes = any(one.form == "codes" for one in memory.lessons)
        if has_codes and script == before and any(one.uncoded for one in asked):
            script = _coded(script, asked, state.answered, library)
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


def _without_codes_in_a_history(script: Script, state: State, library: Library) -> Script:
    """A passage that is read or added after the site's codes were taken may be about the condition's history."""
    learned = [one for one in script.entries if one.part == "definition" and one.is_learned]
    if not learned or not state.contracts:
        return script
    terms, protocol = Terminology(library.sections("Interpretation")), state.contracts.protocol
    events = (one.events for one in find(protocol, Exists) if one.events.window and one.events.window.is_history)
    # A score has its own lists.
    past = {each for one in events for each in one.concepts} - set(find(find(protocol, Score), Concept))
    keys = {same_for(one.name, terms) for one in past} & {same_for(name, terms) for name in terms.histories}
    for entry in learned:
        if (found := definition_of(entry)) and only_codes(found.meaning) and same_for(found.names[0], terms) in keys:
            script = scripts.revised(script, entry.id, remove=True)
    return script


def _as_written(script: Script, question: Question) -> Entry | None:
    """Its passage, if no person or lesson has changed that."""
    entry = next((one for one in script.entries if one.id == question.about), None)
    is_changed = not entry or not entry.written or entry.reworded or entry.removed or entry.given or entry.lessons
    return None if is_changed else entry


def _place_of(entry: Entry) -> tuple[str, str]:
    return part_of(entry.id), mark(entry.written)


def _reworded(script: Script, question: Question, memory: Memory) -> Script:
    if not (entry := _as_written(script, question)):
        return script
    lesson = agreed(one for one in memory.about(question.topic) if (one.part, one.words) == _place_of(entry))
    if not lesson or lesson.form != "rewording":
        return script
    return _marked(scripts.revised(script, entry.id, lesson.answer), entry, [lesson])


def _coded(script: Script, asked: Sequence[Question], answered: Sequence[Answer], library: Library) -> Script:
    """Gives the site's codes to the names that lack them."""
    terms, memory = Terminology(library.sections("Interpretation")), library.memory

    def key(name: str) -> Key:
        return same_for(without_history(name), terms)

    # Codes reach every passage that names their condition. They must not overrule an answer, or pass unasked
    # between a condition and its history.
    uncoded = [name for one in asked for name in one.uncoded]
    histories = [name for name in uncoded if name != without_history(name)]
    taken = {key(name) for name in histories} & {key(name) for name in uncoded if name not in histories}
    taken |= {key(name) for one in answered if one.question not in asked for name in one.question.lists}
    before = script
    for question in (one for one in asked if one.uncoded and taken.isdisjoint(map(key, one.uncoded))):
        script = _coded_in_place(script, question, memory)
    if script != before:
        return script
    taken |= set(map(key, [*histories, *_defined_names(script), *(one.name for one in library.lists)]))
    known = [one for one in memory.lessons if one.topic.startswith(CODES_FOR) and not one.words]
    for name in uncoded:
        own = [one for one in known if same_for(one.topic.removeprefix(CODES_FOR).strip(), terms) == key(name)]
        is_agreed = len({one.answer for one in own}) == 1 and own[0].form == "codes"
        if is_agreed and key(name) not in taken and _is_definable(name):
            script = scripts.revised(script, "definition", f"{name}: {own[0].answer}")
            script = _marked(script, script.entries[-1], own[:1])
            taken.add(key(name))
    return script


def _coded_in_place(script: Script, question: Question, memory: Memory) -> Script:
    """For codes that hold only for these words, and for the names that no definition can have."""
    if not (entry := _as_written(script, question)):
        return script
    used: dict[str, Lesson] = {}
    for name, written in question.uncoded.items():
        known = memory.about(f"{CODES_FOR} {name}")
        lesson = agreed(one for one in known if not one.words or (one.part, one.words) == _place_of(entry))
        is_undefinable = (written and name != without_history(name)) or not _is_definable(name)
        if not lesson or lesson.form != "codes" or not (lesson.words or is_undefinable):
            return script
        used[name] = lesson
    words = coded(question, {name: one.answer for name, one in used.items()})
    return _marked(scripts.revised(script, entry.id, words), entry, list(used.values())) if words else script


def _is_definable(name: str) -> bool:
    found = split_definition(f"{name}: codes")
    return bool(found and found[0] == (name,)) and not has_examples(name)


def _defined_names(script: Script) -> list[str]:
    """A definition that was learned and then taken out is not brought back."""
    entries = (one for one in script.entries if one.part == "definition" and (one.lessons or not one.removed))
    return [name for one in entries if (found := definition_of(one)) for name in found.names]


def _defined(script: Script, asked: Sequence[Question], drugs: set[str], library: Library) -> Script:
    names, memory = Names(library), library.memory
    taken = {known_as(name, names) for name in _defined_names(script)}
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
