"""A ClinicalTrials.gov record (API v2) as a protocol. It has no time zero that records could show, so that is asked."""

import re

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from vtharness.contracts.base import first_problem
from vtharness.contracts.errors import InputError
from vtharness.documents.markup import Paragraph, markdown

_UNTREATED = {"PLACEBO_COMPARATOR": "placebo", "SHAM_COMPARATOR": "sham", "NO_INTERVENTION": "no treatment"}
_SEXES = {"FEMALE": ("Women", "women|females?"), "MALE": ("Men", "men|males?")}
_SIDE = r"(?:key |main |major )?(?:in|ex)clusion criteria"
_OF_AGE = re.compile(r"(?i)\baged?\b|\bolder\b|\byounger\b|(?:years?|months?)[ -]old\b")


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Identification(_Part):
    nct_id: str = ""
    brief_title: str = ""


class _Eligibility(_Part):
    eligibility_criteria: str
    sex: str = "ALL"
    minimum_age: str = ""
    maximum_age: str = ""
    study_population: str = ""


class _Group(_Part):
    label: str
    type: str = ""
    intervention_names: list[str] = []


class _Arms(_Part):
    arm_groups: list[_Group] = []


class _Outcome(_Part):
    measure: str
    time_frame: str = ""


class _Outcomes(_Part):
    primary_outcomes: list[_Outcome] = []


class _Protocol(_Part):
    identification_module: _Identification = _Identification()
    eligibility_module: _Eligibility
    arms_interventions_module: _Arms = _Arms()
    outcomes_module: _Outcomes = _Outcomes()


class _Record(_Part):
    protocol_section: _Protocol


def records_in(content: object) -> list[object]:
    """One study, or the list that a search gives. Empty for any other JSON."""
    listed = content.get("studies", [content]) if isinstance(content, dict) else content
    return (
        [one for one in listed if isinstance(one, dict) and "protocolSection" in one]
        if isinstance(listed, list)
        else []
    )


def read_record(records: list[object], name: str) -> str:
    if len(records) > 1:
        raise InputError(f"{name} holds {len(records)} registry records. Save the one to emulate by itself.")
    try:
        record = _Record.model_validate(records[0]).protocol_section
    except ValidationError as error:
        raise InputError(
            f"{name} is not a whole registry record: {first_problem(error)}. Save all its fields."
        ) from None
    named = record.identification_module
    # The last arm is the reference.
    groups = sorted(
        record.arms_interventions_module.arm_groups,
        key=lambda one: (one.type != "EXPERIMENTAL", one.type in _UNTREATED),
    )
    design = [
        Paragraph(f"{named.brief_title} ({named.nct_id or 'registry record'})", level=1),
        Paragraph("Treatment strategies", level=2),
        *(Paragraph(_arm(group), "-") for group in groups),
        Paragraph("Primary outcomes", level=2),
        *(Paragraph(_outcome(outcome), "-") for outcome in record.outcomes_module.primary_outcomes),
        Paragraph("Eligibility", level=2),
    ]
    criteria = _criteria(record.eligibility_module.eligibility_criteria)
    fields = _fields(record.eligibility_module, criteria)
    titled = [Paragraph("Additional inclusion criteria", level=3), *fields] if fields else []
    return "\n\n".join([markdown(design), criteria, markdown(titled)])


def _arm(group: _Group) -> str:
    names = [name.partition(": ")[2] or name for name in group.intervention_names]
    active = [name.rstrip(".") for name in names if not re.search(r"(?i)placebo|\bsham\b", name)]
    # The record does not say whether an arm's interventions are alternatives, so "and" has that asked.
    treatment = _UNTREATED.get(group.type) or " and ".join(active) or ("placebo" if names else group.label)
    label = re.sub(r":|\.(?!\d)", " ", group.label)[:60].strip()
    return f"{f'Arm {label}' if label.isdigit() else label}: {treatment}"


def _outcome(outcome: _Outcome) -> str:
    measure, frame = outcome.measure.rstrip(". "), outcome.time_frame.rstrip(". ")
    duration = re.fullmatch(r"(?i)(?:up to |within )?(\d+)[ -]((?:day|week|month|year)s?)", frame)
    if duration:
        return f"{measure} within {duration[1]} {duration[2].lower()}"
    return f"{measure} (time frame: {frame})" if frame else measure


def _criteria(text: str) -> str:
    """The registry holds Markdown or HTML, and some older records have lost their line breaks."""
    text = "\n".join(text.splitlines())
    if re.match(r"\s*<(?:p|ul|ol)>", text):
        from vtharness.documents.web import read_web

        text = markdown(read_web(text))
    lines = []
    for line in text.split("\n"):
        if re.match(rf"(?i)\s*{_SIDE}: *[-*•] ", line):
            line = re.sub(r" [-*•] (?=[A-Z])|(?<=:) *[-*•] ", "\n- ", re.sub(rf"(?i) ({_SIDE}:)", r"\n\1", line))
        lines += line.split("\n")
    text = re.sub(r"(?<=[a-z]{2}) (?=(?:Those|Patients|Subjects|Participants) (?:who|with) )", ". ", "\n".join(lines))
    return re.sub(rf"(?im)^[ *]*({_SIDE})[ *:]*$", r"\n### \1\n", text)


def _fields(eligibility: _Eligibility, criteria: str) -> list[Paragraph]:
    """Age and sex have fields of their own, which the text may repeat, leave out or contradict."""
    found = []
    inclusions = re.split(r"(?i)### [a-z ]*exclusion", criteria)[0]
    for bound, wording, beyond in ((eligibility.minimum_age, "older", 0), (eligibility.maximum_age, "younger", 1)):
        if age := re.fullmatch(r"(\d+) (\w+)", bound):
            if not {int(age[1]), int(age[1]) + beyond} & _ages(inclusions):
                doubt = "The record's age field says this, and its criteria give another age. Say whether it holds too."
                text = f"Aged {bound.lower()} or {wording}"
                found.append(Paragraph(text, "-", doubt=doubt * bool(_ages(inclusions))))
    if eligibility.sex in _SEXES:
        text, pattern = _SEXES[eligibility.sex]
        if not re.search(rf"(?im)^(?:[-*]|\d+\.) (?:[\w ]+ (?:is|are|be) )?(?:{pattern})\.?$", inclusions):
            found.append(Paragraph(text, "-"))
    if population := " ".join(eligibility.study_population.split()):
        found.append(
            Paragraph(population, "-", doubt="The record describes its population so. Say whether it is a rule.")
        )
    return found


def _ages(text: str) -> set[int]:
    """Numbers that stand close to a word for age."""
    near = (
        line[max(word.start() - 20, 0) : word.end() + 40]
        for line in text.split("\n")
        for word in _OF_AGE.finditer(line)
    )
    return {int(number) for words in near for number in re.findall(r"(?<![\d.])\d{1,3}(?![\d.]\d|\d)", words)}
