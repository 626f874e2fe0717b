"""The event of an outcome: the words that only outcomes use, and what records cannot show."""

import re

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.outcome_parts import alternatives
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item
from vtharness.reasoners.briefs import Setting
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp, phrases_of
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed
from vtharness.reasoners.builtin.language import Unread
from vtharness.reasoners.builtin.truths import some

_ANY_CAUSE = Regex(
    r"(?i),? \((?:from |of )?(?:any|all)[- ]causes?\)|,? (?:from|of|due to|for) (?:any|all) (?:causes?|reason)"
    r"|\b(?:all|any)[- ]cause |, (?:all|any)[- ]causes?\b|\b(?:overall|total) (?=mortality|survival)"
    r"|,? (?:regardless|irrespective) of (?:the )?cause|\bfatal (?:or|and) non-?fatal |\bnon-?fatal "
)
_REVISIT = r"(?<!\bE[DR] )(?<!ency )(?<!department )(?<!room )(?<!outpatient )(?<!clinic )revisits?(?: rate)?"
_READMISSION = rf"(?:re-?admissions?|re-?hospitali[sz]ations?|readmitted|{_REVISIT})"
_TO_THE_ICU = rf"\b{_READMISSION} to (?:the |an )?(?:ICU|intensive care(?: unit)?)|\bICU {_READMISSION}"
_PLAINER = {
    _TO_THE_ICU: "ICU admission",
    rf"\b(?:hospital |inpatient )?{_READMISSION}(?: to (?:the )?hospital)?": "hospital admission",
    r"\b(?:(?:any )?death(?: occurrence| event)?|(?:mortality|survival)(?: rate| risk)?)\b": "death",
    r"\bas (?:the |a )?(primary|principal) diagnosis of (?=an? hospital)": r"in the \1 position during ",
    r"\bICU transfer\b": "ICU admission",
    r"\btime-to-(?!event)": "time to ",
    r" \((?:in )?days\)": "",
    r"(?<=\)) ?/ ?(?=death)|(?<=death) ?/ ?": " or ",
    r"(?<=[a-z]) \([A-Z]{2,6}\)(?= \(|,? defined|:)|(?<=\()[A-Z]{2,6}[;,] (?=ICD|SNOMED)": "",
}
# Only the first event in the risk window counts. Whoever joins the passages asks about what came before it.
_ONSET = Regex(
    r"(?i)\b(?:new )?(?:initiation|start) of |\b(?:need|requirement) for |(?<=\w) initiation\b(?! of)"
    r"|(?:(?<=\bor )|(?<=, )|(?<=- ))(?:incident|new[- ]onset|recurrent|first|new) (?!of\b|ever|time|degree|episode)"
)
_OF_HISTORY = Regex(
    r"\b(?:incident|new(?: onset)?(?! york)|newly|de novo|first (?:ever|time|diagnosis|recorded)|recurren\w+|relapse"
    r"|development|onset|initiat\w+|start(?:ed| of))\b"
)
_DEATH = r"(?:deaths?|mortality|died)"
_CAUSE_SPECIFIC = Regex(
    r"(?i)\b(?:cardiovascular|cardiac|CVD?|coronary|CHD|vascular|cancer|renal|sudden|respiratory|arrhythmic|\S+[- ]"
    r"(?:related|specific|associated|attributable))"
    rf"(?: \w+ or)? {_DEATH}|\b{_DEATH} (?:from|due to|caused by|attribut\w+ to|related to|owing to|because of"
    r"|by suicide)"
    r"(?! (?:the )?(?:day|time|index|baseline|cohort|\d))|\bfatal\b|\bsuicide\b(?! attempt)|cause of death"
)
_NUMBERS = Regex(
    r"(?i)length of (?:\w+ )?stay|[- ]free days|days (?:alive|free)|\bnumber of\b|\bchange (?:in|from|of)\b"
    r"|\bduration of\b|\bcosts?\b|quality of life"
)
_ADMITTED_FOR = Regex(
    r"(?i)\b(?:hospital |inpatient )?(?:admissions?|hospitali[sz](?:ations?|ed))(?: (?:for|with|due to)(?= \D)|(?= \("
    r"(?:ICD|SNOMED)))"
    r"|\s(?:requiring|leading to|resulting in|with) (?:hospitali[sz]ation|(?:hospital )?admission)(?! on the "
    r"(?:same )?day)"
)
_SPAN = Regex(
    r"(?i)\b(?:within|over|in|during) (?:any |an? )?\w+[- ](?:hours?|h|days?)\b(?! (?:of|after|from|following|post)\b)"
)
_CONTROL = Regex(r"(?i)negative[- ]control outcome: (?P<name>.+) \((?P<codes>OMOP[a-z ]* \d+)\)\.?")
_OF_SEVERAL_PARTS = Regex(r"(?i)\b(?:plus|and|with|requiring|accompanied)\b")
EXAMPLES = (
    "Primary outcome: stroke (ICD-10 I63) or death, within 90 days",
    "Primary outcome: gastrointestinal bleeding (ICD-10 K92.2) plus (red cell transfusion or a fall in hemoglobin of "
    "at least 2 g/dL), within 14 days, dated by the transfusion or the fall in hemoglobin",
)
_ANY_DIAGNOSIS, _FROM_ZERO = "count the diagnosis, in hospital or not", "count from time zero"
_ADMISSIONS = "count hospital admissions only"
_IN_HOSPITAL, _PRIMARY = "count it in a hospital admission", "count it as an admission's primary diagnosis"
_NAMING = frozenset("WORD STOP TERM MARK OF CHANGE LPAR RPAR NUMBER SLASH OR AND DEATH ENCOUNTER PLACE".split())


def plainer(text: str) -> str:
    text = _ANY_CAUSE.sub("", text)
    for pattern, plain in _PLAINER.items():
        text = re.sub(pattern, plain, text, flags=0 if "A-Z" in pattern else re.IGNORECASE)
    return " ".join(text.split())


def name_of(text: str) -> str:
    return re.sub(r"(?i)^(?:(?:first|occurrence of|diagnosis of|the|an?) )+", "", plainer(bracketed(text)[0]))


def readmissions_in(text: str) -> list[Concept]:
    rest, to_the_icu = re.subn(f"(?i){_TO_THE_ICU}", "", text)
    named = {"icu": to_the_icu, "hospital": re.search(rf"(?i)\b{_READMISSION}", rest)}
    return [Concept(domain="encounter", name=name) for name, found in named.items() if found]


def history_in(text: str) -> str | None:
    """A word that speaks of what came before the event, as "incident" and "recurrent" do."""
    rest = " ".join(one.text for one in phrases_of(text, Setting()) if one.kind in ("unknown", "idle"))
    # Where "insulin initiation" is the event, "initiation" has been taken for time zero.
    found = _OF_HISTORY.search(rest.replace("zero", "initiation") if "initiation" in text.lower() else rest)
    return found[0] if found else None


def cause_of_death_in(text: str) -> str | None:
    found = _CAUSE_SPECIFIC.search(_ANY_CAUSE.sub("", text))
    return found[0] if found else None


def refuse_the_unrecorded(reader: Reader, text: str) -> None:
    if cause := cause_of_death_in(text):
        raise Unread(
            f'"{cause}" needs a cause of death, which the records do not give. Only death from any cause can be '
            "an outcome."
        )
    if amount := _NUMBERS.search(text):
        raise Unread(
            f'"{amount[0].strip(" -")}" makes the outcome a number. Only an event, or something that is true or '
            "false, can be one. Give it a threshold."
        )
    if re.search(r"(?i)\b\w+[- ]day (?:all[- ]cause |hospital )*re-?(?:admission|hospitali|visit)", text):
        why = "Readmission is often counted from discharge, and follow-up can only be counted from time zero."
        reader.chosen("readmission", why, _FROM_ZERO, default=_FROM_ZERO)
    if re.search(rf"(?i)(?<!hospital )(?<!inpatient )(?<!ICU )\b{_REVISIT}", text):
        why = 'A revisit may be any encounter. For more, reword it, as in "hospital admission or emergency visit".'
        reader.chosen("revisit", why, _ADMISSIONS, default=_ADMISSIONS)


def is_codes(reader: Reader, text: str) -> bool:
    """Codes that take their name from the words before them."""
    words = [word for word in reader.language.words(text) if word.type != "MARK"]
    return bool(words) and words[0].type == "CODES"


def is_only_a_name(reader: Reader, name: str, definition: str) -> bool:
    """Whether nothing is lost when the definition is read without it."""
    words, defining = reader.language.words(name), reader.language.words(plainer(definition))
    named = {(word.type, word.value) for word in words if word.type in ("DEATH", "ENCOUNTER", "PLACE", "TERM")}
    is_kept = not definition or named <= {(word.type, word.value) for word in defining}
    return len(words) <= 10 and all(word.type in _NAMING for word in words) and is_kept


def is_of_a_change(reader: Reader, event: str, tail: str) -> bool:
    """In "a rise of 0.3 from baseline" and "a rise of 0.3 within 48 hours", the last words are not of follow-up."""
    words = list(reader.outermost(event))
    changes = [word for word in words if word.type == "CHANGE"]
    if not changes or all(word.type != "TERM" for word in words):
        return False
    if any(word.type == "OR" and word.start > changes[-1].end for word in words):
        return False
    has_span = _SPAN.search(event, changes[-1].end)
    return bool(re.match(r"(?i)(?:from|since) (?:the )?baseline", tail) or (_SPAN.match(tail) and not has_span))


def is_of_a_sequence(event: str, tail: str) -> bool:
    """In "A followed by B within 3 days", the days lie between the two."""
    last = re.search(r"(?i)\b(?:followed|preceded) by\b(?!.*\b(?:within|in the)\b)", event)
    return bool(last and _SPAN.match(tail))


def listed_control(reader: Reader, item: Text) -> rules.Truth | None:
    """A row of a table of concepts. Its name is the vocabulary's, which may hold any word."""
    found = None if item.children else _CONTROL.fullmatch(item.text)
    if not found or re.search(rf"\b{LENGTH}\b", folded(found["name"])):
        return None
    rule = reader.rule(found["codes"], "after")
    return rewrite(rule, Concept, lambda one: one.model_copy(update={"name": found["name"]}))


def with_an_example(unread: Unread, text: str) -> Unread:
    """For a question that gives no advice of its own."""
    why, is_bare = re.subn(r" Reword it in plainer terms\.$", "", unread.doubt.text)
    example = EXAMPLES[bool(_OF_SEVERAL_PARTS.search(text))]
    example = example if re.search(r"(?i)\bprimary\b", text) else example.removeprefix("Primary outcome: ")
    advised = f'{why} Name each event and its time. A wording that works: "{example}".'
    return Unread(advised, unread.doubt.unknown) if is_bare else unread


def _admitted_for(reader: Reader, text: str) -> rules.Truth:
    anywhere = rule_of(reader, read_item(_ADMITTED_FOR.sub("", text).strip()))
    options = {_ANY_DIAGNOSIS: anywhere}
    parts = alternatives(anywhere)
    # With several diagnoses, the admission could be said of one or of all.
    diagnoses = [one for one in parts if find(one, Concept) != [DEATH]]
    if (
        len(diagnoses) == 1
        and isinstance(own := diagnoses[0], rules.Exists)
        and own.events.concepts[0].domain in ("diagnosis", "coded")
    ):
        (stay,) = rules.outer_events(reader.rule("ICD-10 A00 during a hospital admission", "after"))
        primary = (*own.events.labels, rules.Label(field="position", any_of=("primary",)))
        for option, labels in ((_IN_HOSPITAL, own.events.labels), (_PRIMARY, primary)):
            if option != _PRIMARY or own.events.concepts[0].domain == "diagnosis":
                tied = rules.Exists(
                    events=own.events.model_copy(update={"near": (*own.events.near, *stay.near), "labels": labels})
                )
                options[option] = some(1, [tied if one == own else one for one in parts])
    why = "The reason for an admission cannot be told. The diagnosis can be counted by where it is recorded."
    return options[reader.chosen("reason for admission", why, *options)]


def _without_idle_words(text: str) -> str:
    """ "Any revascularisation (A or B)" is A or B, and "a stroke event" a stroke."""
    text = re.sub(r"(?i)(?:^|(?<=, )|(?<= or ))any \w+ \(((?:[^(),]+, )*[^(),]+ or [^(),]+)\)", r"\1", text)
    return re.sub(r"(?i)(?<=\w) (?:events?|codes?|evidence)(?: only$)?(?= with| or |,|$)", "", text)


def rule_of(reader: Reader, item: Text) -> rules.Truth:
    text = "\n".join(
        plainer(line) if place == 0 else _plainer_item(line) for place, line in enumerate(item.whole().split("\n"))
    )
    if not text:
        raise Unread("It names no event. Write what happens, such as death or a diagnosis with its codes.")
    text = _ONSET.sub("", text)
    if _ADMITTED_FOR.search(text):
        return _admitted_for(reader, text)
    try:
        rule = reader.rule(text, "after")
    except Unread:
        if (bare := _without_idle_words(text)) == text:
            raise
        rule = reader.rule(bare, "after")
    concepts = find(rule, Concept)
    if re.search(rf"(?i)\b{_DEATH}\b", text) and DEATH not in concepts:
        raise Unread("Death cannot be given codes. Only death from any cause can be an outcome.")
    if find(rule, rules.Score):
        raise Unread(
            "A score is computed once, from the worst results of a window, so no moment is known at which it passes "
            "its threshold. Name the events or results that would raise it, such as a vasopressor given."
        )

    is_tested = re.search(r"(?i)\b(?:any|tested|testing|test|isolated?)\b", text)
    for one in find(rule, rules.Exists):
        if not (is_tested or one.events.labels) and (
            lab := next((c for c in one.events.concepts if c.domain == "measurement"), None)
        ):
            raise Unread(
                f'A value cannot be an outcome. Give {lab.name} a threshold, or write "any {lab.name} result".'
            )
    return rule


def _plainer_item(line: str) -> str:
    return line[: len(line) - len(line.lstrip())] + plainer(line)


def check(reader: Reader, text: str, rule: rules.Truth, said: FollowUp) -> None:
    concepts = [one for events in rules.outer_events(rule) for one in events.concepts]
    if DEATH not in concepts and re.search(r"(?i)(?<!fatal or )(?<!fatal and )\bnon-?fatal", text):
        raise Unread('Records do not say whether an event was fatal. Remove "non-fatal", or add death to a composite.')
    can_last = any(one.domain in ("encounter", "drug", "procedure", "measurement") for one in concepts)
    if can_last and any(re.fullmatch(rf"over {LENGTH}", one.text) for one in said.horizons.values()):
        raise Unread('"Over" could give how long it lasts, or the horizon. For the horizon, write "within".')
    if said.kinds & {"in_hospital", "in_icu"} and find(rule, rules.Not):
        raise Unread("Its place could belong to the part that it denies, or to the whole. Name only what happens.")
    windows = [one.window for one in rules.outer_events(rule)]
    if all(windows) and not (windows and said.horizons and all(one and one.stay for one in windows)):
        raise Unread('It must happen in a window that is counted from time zero, such as "within 30 days".')
    if "at" in said.kinds and "until" not in said.kinds and find(rule, rules.Results):
        raise Unread('A result "at" a time could be any until then, or the last. Write "within", or "most recent".')
    if not said.horizons and not said.kinds and any(one.within for one in find(rule, rules.Change)):
        reader.chosen(
            "span",
            "Its one length of time could lie between the two results, or be the horizon. For the horizon, add "
            '"after time zero".',
            "it lies between the results",
        )
