"""Gives each passage its id, and keeps ids and revisions when the document is edited."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.endpoints import Analysis, Outcome
from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import LEFT_OVER, NOTE, Entry, Outline, Part, Script
from vtharness.contracts.protocol import Criterion, Protocol, in_order

_PREFIXES: dict[Part, str] = {
    "arm": "arm",
    "inclusion": "I",
    "exclusion": "E",
    "outcome": "O",
    "follow_up": "follow_up",
    "analysis": "analysis",
    "variant": "variant",
    "definition": "definition",
    "stray": "passage",
}
_NEW: dict[str, Part] = {"i": "inclusion", "inclusion": "inclusion", "e": "exclusion", "exclusion": "exclusion"}
_NEW |= {"o": "outcome", "outcome": "outcome", "arm": "arm", "arms": "arm", "analysis": "analysis"}
_NEW |= {"definition": "definition", "variant": "variant", "follow_up": "follow_up"}


def from_outline(outline: Outline, previous: Script) -> Script:
    """Passages are matched to earlier entries by unchanged text, then by position."""
    criteria = sum(passage.part in ("inclusion", "exclusion") for passage in outline.passages)
    limits.refuse_past(limits.CRITERIA, criteria, "Criteria", "Group them, or split the study.")
    limits.refuse_past(
        limits.PASSAGES, len(outline.passages), "Passages that define the study", "Keep only the design."
    )
    zero = "\n".join(passage.text for passage in outline.passages if passage.part == "time_zero")
    earlier_zero = [
        entry
        for entry in previous.entries
        if entry.part == "time_zero" and _same(entry.written, zero) and not entry.given
    ]
    entries = earlier_zero or [Entry(id="time_zero", part="time_zero", written=zero)]
    taken = [*previous.retired, *(entry.id for entry in previous.entries)]
    for part in _PREFIXES:
        written = [entry for entry in previous.entries if entry.part == part and entry.id in previous.written_order]
        written.sort(key=lambda entry: previous.written_order.index(entry.id))
        passages = [passage for passage in outline.passages if passage.part == part]
        for passage, old in zip(passages, _matched([one.text for one in passages], written), strict=True):
            if not old or not _same(old.written, passage.text) or old.given:
                old = Entry(id=old.id if old else _next_id(part, taken), part=part)
                taken.append(old.id)
            found = {"written": passage.text, "place": passage.place, "doubt": passage.doubt}
            entries.append(old.model_copy(update=found))
    return _with_revisions(Script(title=outline.title, entries=tuple(entries), background=outline.background), previous)


def from_contract(protocol: Protocol, previous: Script) -> Script:
    parts: list[tuple[str, Part, object]] = [("time_zero", "time_zero", protocol.time_zero)]
    parts += [(f"arm{place}", "arm", arm) for place, arm in enumerate(protocol.arms, start=1)]
    parts += [(criterion.id, criterion.side, criterion) for criterion in in_order(protocol.criteria)]
    parts += [(outcome.id, "outcome", outcome) for outcome in protocol.outcomes]
    parts += [("analysis1", "analysis", protocol.analysis)] * (protocol.analysis != Analysis())
    parts += [(f"variant{place}", "variant", one) for place, one in enumerate(protocol.variants, start=1)]
    earlier = {entry.id: entry for entry in previous.entries}
    entries = []
    for identity, part, given in parts:
        was = earlier.get(identity)
        is_taken = (
            was
            and (was.removed or identity not in previous.written_order)
            and was.given != given
            and was.words != getattr(given, "text", "")
        )
        if isinstance(given, Criterion | Outcome) and (is_taken or identity in previous.retired):
            raise InputError(f"The study has used the id {identity} for something else. Give this one another id.")
        entry = Entry.model_validate({"id": identity, "part": part, "given": given})
        assert entry.given
        entry = entry.model_copy(update={"written": entry.given.text or " ".join(yaml_text.dump(entry.given).split())})
        entry = earlier[identity] if identity in earlier and earlier[identity].given == given else entry
        entries.append(entry.model_copy(update={"place": protocol.places.get(identity, "")}))
    script = Script(
        title=protocol.title, entries=tuple(entries), background=protocol.background, not_carried=protocol.not_carried
    )
    return _with_revisions(script, previous)


def _with_revisions(script: Script, previous: Script) -> Script:
    """Entries that were added by hand stay, and so does an order set by hand until the document's own changes."""
    order = tuple(entry.id for entry in script.entries)
    said = {(entry.part, " ".join(entry.written.split())) for entry in script.entries}
    added = [
        entry
        for entry in previous.entries
        if entry.id not in previous.written_order + order and (entry.part, " ".join(entry.words.split())) not in said
    ]
    changed = [entry for entry in script.entries if entry.reworded or entry.removed]
    added = [one for one in added if one.doubt != LEFT_OVER or _holding(changed, one.written)]
    said |= {(one.part, " ".join(one.written.split())) for one in added if one.doubt == LEFT_OVER}
    added = [one for one in added if not one.refiled_from or ("stray", " ".join(one.refiled_from.split())) in said]
    entries = [*script.entries, *added]
    if order == previous.written_order:
        places = {entry.id: place for place, entry in enumerate(previous.entries)}
        entries.sort(key=lambda entry: places[entry.id])
    retired = {*previous.retired, *(entry.id for entry in previous.entries)} - {entry.id for entry in entries}
    return script.model_copy(
        update={"entries": tuple(entries), "written_order": order, "retired": tuple(sorted(retired))}
    )


def _matched(texts: Sequence[str], earlier: Sequence[Entry]) -> list[Entry | None]:
    free = list(earlier)
    matches: list[Entry | None] = []
    for text in texts:
        matches.append(next((entry for entry in free if _same(entry.written, text)), None))
        free = [entry for entry in free if entry is not matches[-1]]
    now = [match.id if match else f"new {place}" for place, match in enumerate(matches)]
    for change, start, end, first, last in SequenceMatcher(
        None, [entry.id for entry in earlier], now, autojunk=False
    ).get_opcodes():
        if change == "replace":
            gone = [entry for entry in earlier[start:end] if entry in free]
            for place, entry in zip((place for place in range(first, last) if not matches[place]), gone, strict=False):
                matches[place] = entry
    return matches


def _same(one: str, other: str) -> bool:
    return one.split() == other.split()


def _next_id(part: Part, taken: Sequence[str]) -> str:
    prefix = _PREFIXES[part]
    numbers = [int(found[1]) for identity in taken if (found := re.fullmatch(rf"{prefix}(\d+)", identity))]
    return f"{prefix}{max(numbers, default=0) + 1}"


def revised(
    script: Script, subject: str, text: str | None = None, remove: bool = False, before: str | None = None
) -> Script:
    """Rewords, removes or moves one entry. A subject such as "exclusion" adds one."""
    entries = list(script.entries)
    if subject.lower() in _NEW and text:
        part = _NEW[subject.lower()]
        entry = Entry(id=_next_id(part, [*script.retired, *(one.id for one in entries)]), part=part)
        entries.append(entry)
    else:
        entry = find_entry(script, subject)
    if remove and entry.part == "time_zero":
        raise InputError("A study needs a time zero. Reword it instead.")
    if text and entry.part == "time_zero" and NOTE not in [line[: len(NOTE)] for line in text.split("\n")]:
        text = "\n".join([text, *(line for line in entry.words.split("\n") if line.startswith(NOTE))])
    lessons = () if text else entry.lessons
    changed = entry.model_copy(update={"removed": remove, "reworded": text or entry.reworded, "lessons": lessons})
    entries[entries.index(entry)] = changed
    if before:
        later = find_entry(script, before)
        if later.part != entry.part or later.id == entry.id:
            raise InputError(f"{entry.id} can only be moved before another {entry.part}.")
        entries.remove(changed)
        entries.insert(entries.index(later), changed)
    criteria = sum(one.part in ("inclusion", "exclusion") and not one.removed for one in entries)
    limits.refuse_past(limits.CRITERIA, criteria, "Criteria", "Group them, or split the study.")
    return script.model_copy(update={"entries": tuple(entries)})


def restored(script: Script, subject: str) -> Script:
    """With the document's own words for the entry."""
    entry = find_entry(script, subject)
    if not entry.written:
        raise InputError(f"{entry.id} is not in the document, so it has no words as written.")
    entries = (one.model_copy(update={"reworded": None}) if one is entry else one for one in script.entries)
    return script.model_copy(update={"entries": tuple(entries)})


def left_over(script: Script, sentence: str) -> Script:
    """Makes a sentence of a passage a stray passage of its own, and no longer a note on time zero."""
    source = _holding(script.entries, sentence)
    if not source or any(one.part == "stray" and not one.removed and one.written == sentence for one in script.entries):
        return script
    identity = _next_id("stray", [*script.retired, *(one.id for one in script.entries)])
    entries = [
        one.model_copy(update={"reworded": one.reworded.replace(f"\n{NOTE}{sentence}", "")})
        if one.part == "time_zero" and one.reworded
        else one
        for one in script.entries
    ]
    stray = Entry(id=identity, part="stray", written=sentence, place=source.place, doubt=LEFT_OVER)
    return script.model_copy(update={"entries": (*entries, stray)})


def _holding(entries: Sequence[Entry], sentence: str) -> Entry | None:
    return next((one for one in entries if " ".join(sentence.split()) in " ".join(one.written.split())), None)


def refiled(script: Script, subject: str, part: Part) -> Script:
    """Makes a stray passage a part of the study."""
    stray = find_entry(script, subject)
    *entries, added = revised(revised(script, subject, remove=True), part, stray.words).entries
    added = added.model_copy(update={"refiled_from": stray.written, "place": stray.place})
    return script.model_copy(update={"entries": (*entries, added)})


def find_entry(script: Script, subject: str) -> Entry:
    live = [entry for entry in script.entries if not entry.removed]
    wanted = subject.casefold()
    found = [entry for entry in live if entry.id.casefold() == wanted]
    found += [entry for entry in live if entry.part == "arm" and entry.words.casefold().partition(":")[0] == wanted]
    if not found:
        raise InputError(f'The study has no "{subject}". It has: {", ".join(entry.id for entry in live)}.')
    return found[0]
