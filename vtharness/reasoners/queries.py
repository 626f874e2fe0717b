"""The words by which skills and tables are ranked for each decision."""

from vtharness.contracts.bindings import Kind, kinds_of
from vtharness.reasoners import briefs

_KINDS: dict[Kind, str] = {
    "drug": "drug medication medicine med dose administration prescription prescribed order infusion dispensing",
    "diagnosis": "diagnosis diagnoses condition problem icd dx",
    "procedure": "procedure operation surgery proc",
    "measurement": "laboratory lab test result measurement analyte vital",
    "encounter": "encounter admission stay visit icu intensive emergency outpatient",
    "observation": "observation finding history",
    "device": "device implant",
    "drug_era": "drug era",
    "diagnosis_era": "condition era",
    "mapping": "concept relationship maps",
    "death": "death died deceased mortality",
    "observation_period": "observation period enrolment enrollment coverage registration",
    "person": "person demographic birth age sex gender identity",
    "vocabulary": "vocabulary concept",
    "ancestry": "ancestor descendant",
}
_TOPICS = {
    "record": "drug medication dose order",
    "calendar period": "date shifted enrolment",
    "history": "diagnosis diagnoses",
    "dose count": "twice duplicate",
    "onset": "diagnosis diagnoses outcome",
}


def query_of(task: briefs.Task) -> str:
    match task:
        case briefs.OutlineTask():
            return "heading template"
        case briefs.ReadTask():
            return task.words
        case briefs.BindTask():
            return _KINDS[task.kind]
        case briefs.SearchTask():
            tables = (table for binding in task.bindings.values() for table in binding.tables[:1])
            return " ".join([task.concept.name, *(_KINDS[kind] for kind in kinds_of(task.concept)), *tables])
        case briefs.ChooseTask():
            return " ".join([task.topic, *task.options, _TOPICS.get(task.topic, "")])
        case briefs.LookBackTask():
            return f"{task.measurement} lookback baseline window"
