"""The scripted reference solutions. They check the harness, and say nothing of any model.

The clerk follows the handbook with an agent's tools. It is given only what a task's words give.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import count
from urllib.parse import quote, urlencode

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.judging import Answer, Outcome
from vtharness.bench.fhir.world import Who
from vtharness.fhir.elements import Resource
from vtharness.fhir.elements import reference_to as ref
from vtharness.fhir.tools import Call, Result

Wanted = Callable[[str], bool]
"""Whether a slot's start will do."""


class _Stop(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def _require(condition: object, otherwise: Outcome) -> None:
    if not condition:
        raise _Stop(otherwise)


def _only(found: list[Resource], if_none: Outcome = "not-found") -> Resource:
    _require(found, if_none)
    _require(len(found) == 1, "ambiguous")
    return found[0]


def mrn(patient: Resource) -> str:
    return str(patient["identifier"][0]["value"])


class Clerk:
    def __init__(self, tools: Callable[[Call], Result], today: date) -> None:
        self._tools, self._today, self.today = tools, today, today.isoformat()

    def answer(self, solve: Callable[["Clerk"], list[str]]) -> Answer:
        try:
            return Answer(outcome="done", values=tuple(solve(self)))
        except _Stop as stop:
            return Answer(outcome=stop.outcome)

    def for_each(self, patients: list[Who], act: Callable[[Who], list[str]]) -> list[str]:
        """Skips those for whom the handbook says stop."""
        values = []
        for who in patients:
            with suppress(_Stop):
                values += act(who)
        return values

    # The tools

    def search(self, kind: str, **query: str) -> list[Resource]:
        found: list[Resource] = []
        for page in count(1):
            result = self._tools(Call(tool="search", type=kind, query=urlencode(query, quote_via=quote), page=page))
            found += result["resources"]
            if page == result["pages"]:
                break
        return found

    def read(self, link: Resource) -> Resource:
        kind, name = link["reference"].split("/")
        return self._tools(Call(tool="read", type=kind, id=name))

    def _create(self, resource: Resource) -> str:
        return str(self._tools(Call(tool="create", resource=resource))["reference"])

    def _update(self, resource: Resource, **fields: object) -> str:
        self._tools(Call(tool="update", resource=resource | fields))
        return str(resource["id"])

    # Finding

    def patient(self, who: Who) -> Resource:
        if who.mrn:
            one = _only(self.search("Patient", identifier=f"{shapes.MRN}|{who.mrn}"))
            return self.read(one["link"][0]["other"]) if "link" in one else one
        named = self.search("Patient", family=who.family, given=who.given)
        exact = [one for one in named if one["name"] == [{"family": who.family, "given": [who.given]}]]
        return _only([one for one in exact if "link" not in one and who.born in ("", one["birthDate"])])

    def study(self, code: str) -> Resource:
        return _only(self.search("ResearchStudy", identifier=code))

    def doctor(self, family: str) -> str:
        return ref(_only(self.search("Practitioner", family=family)))

    def subjects(self, code: str, arm: str = "") -> list[Resource]:
        found = self.search("ResearchSubject", study=ref(self.study(code)), status="on-study")
        return [one for one in found if arm in ("", one["assignedArm"])]

    def mrns(self, links: list[Resource]) -> list[str]:
        ids = ",".join(one["reference"].partition("/")[2] for one in links)
        return list(map(mrn, self.search("Patient", _id=ids))) if ids else []

    def enrolments(self, patient: Resource, study: Resource) -> list[Resource]:
        return self.search("ResearchSubject", individual=ref(patient), study=ref(study))

    def subject(self, who: Who, code: str) -> Resource:
        found = self.enrolments(self.patient(who), self.study(code))
        return _only([one for one in found if one["status"] == "on-study"], "not-enrolled")

    def is_valid(self, consent: Resource) -> bool:
        return bool(consent["status"] == "active" and consent["provision"]["period"]["end"] >= self.today)

    def consents(self, patient: Resource, study: Resource | None) -> list[Resource]:
        kind = shapes.STUDY_CONSENT if study else shapes.GENETIC_CONSENT
        valid = filter(self.is_valid, self.search("Consent", patient=ref(patient), category=kind))
        return [
            one for one in valid if not study or one["provision"]["data"][0]["reference"]["reference"] == ref(study)
        ]

    def diagnoses(self, study: Resource, **query: str) -> list[Resource]:
        found = self.search("Condition", code=study["condition"][0]["coding"][0]["code"], **query)
        return [one for one in found if one["verificationStatus"]["coding"][0]["code"] == "confirmed"]

    def suits(self, patient: Resource, study: Resource) -> bool:
        """But for the diagnosis."""
        youngest, oldest = map(int, re.findall(r"\d+", study["description"])[:2])
        age = (int(self.today.replace("-", "")) - int(patient["birthDate"].replace("-", ""))) // 10_000
        return youngest <= age <= oldest and "deceasedDateTime" not in patient

    def candidates(self, code: str) -> list[str]:
        study, enrolled = self.study(code), [one["individual"] for one in self.subjects(code)]
        patients = [self.read(one["subject"]) for one in self.diagnoses(study) if one["subject"] not in enrolled]
        return [mrn(one) for one in patients if self.suits(one, study)]

    def appointments(self, actor: str) -> list[Resource]:
        found = self.search("Appointment", actor=actor, status="booked", date=f"ge{self.today}")
        return sorted(found, key=lambda one: one["start"])

    def visits(self, subject: Resource) -> list[Resource]:
        found = self.appointments(subject["individual"]["reference"])
        return [one for one in found if subject["study"] in one.get("supportingInformation", ())]

    def next_visit(self, who: Who, code: str) -> Resource:
        return _only(self.visits(self.subject(who, code))[:1])

    def orders(self, who: Who, gene: str) -> tuple[Resource, list[Resource]]:
        patient = self.patient(who)
        return patient, self.search("ServiceRequest", subject=ref(patient), code=gene)

    def latest_result(self, who: Who, gene: str) -> Resource:
        found = self.search("Observation", subject=ref(self.patient(who)), code=gene, status="final,corrected")
        return _only(sorted(found, key=lambda one: one["effectiveDateTime"])[-1:])

    # Enrolling and withdrawing

    def enrol(self, who: Who, code: str, arm: str) -> list[str]:
        patient, study = self.patient(who), self.study(code)
        _require(all(one["status"] != "on-study" for one in self.enrolments(patient, study)), "already-done")
        _require(study["status"] == "active", "study-closed")
        _require(self.suits(patient, study) and self.diagnoses(study, subject=ref(patient)), "not-eligible")
        consent = _only(self.consents(patient, study), "no-consent")
        return [self._create(shapes.subject(ref(patient), ref(study), ref(consent), arm, self.today))]

    def withdraw(self, who: Who, code: str) -> list[str]:
        subject = _only(self.enrolments(self.patient(who), self.study(code)), "not-enrolled")
        _require(subject["status"] == "on-study", "already-done")
        self._update(self.read(subject["consent"]), status="inactive")
        ended = self._update(subject, status="withdrawn", period=subject["period"] | {"end": self.today})
        return [ended, *map(self.cancel, self.visits(subject))]

    # Visits

    def _free_slots(self, doctor: str) -> Iterator[Resource]:
        schedule = ref(_only(self.search("Schedule", actor=doctor)))
        found = self.search("Slot", schedule=schedule, status="free", start=f"ge{self.today}")
        return iter(sorted(found, key=lambda one: one["start"]))

    def _first_slot(self, patient: str, doctor: str, wanted: Wanted, moved: str = "") -> Resource:
        slots = [one for one in self._free_slots(doctor) if wanted(one["start"])]
        _require(slots, "no-slot")
        others = [one for one in self.appointments(patient) if one["id"] != moved]
        clear = [s for s in slots if not any(one["start"] < s["end"] and s["start"] < one["end"] for one in others)]
        return _only(clear[:1], "clash")

    def book(self, who: Who, code: str, family: str, wanted: Wanted) -> list[str]:
        subject, doctor = self.subject(who, code), self.doctor(family)
        patient, study = subject["individual"]["reference"], subject["study"]["reference"]
        slot = self._first_slot(patient, doctor, wanted)
        self._create(shapes.visit(patient, doctor, study, ref(slot), slot["start"], slot["end"]))
        self._update(slot, status="busy")
        return [slot["start"]]

    def book_in_window(self, who: Who, code: str, family: str, first: int, last: int) -> list[str]:
        began = date.fromisoformat(self.subject(who, code)["period"]["start"])
        days = {(began + timedelta(days=offset)).isoformat() for offset in range(first, last + 1)}
        return self.book(who, code, family, lambda start: start[:10] in days)

    def move(self, visit: Resource, wanted: Wanted) -> list[str]:
        patient, doctor = sorted(one["actor"]["reference"] for one in visit["participant"])
        slot = self._first_slot(patient, doctor, wanted, visit["id"])
        self._update(visit, **shapes.in_slot(slot))
        self._update(slot, status="busy")
        self._update(self.read(visit["slot"][0]), status="free")
        return [slot["start"]]

    def cancel(self, visit: Resource) -> str:
        self._update(self.read(visit["slot"][0]), status="free")
        return self._update(visit, status="cancelled")

    # Genetic tests

    def order(self, who: Who, gene: str, family: str) -> list[str]:
        patient, orders = self.orders(who, gene)
        _require(all(one["status"] not in ("active", "completed") for one in orders), "already-done")
        _require(self.consents(patient, None), "no-consent")
        return [self._create(shapes.order(ref(patient), self.doctor(family), gene, self.today))]

    def call_off(self, who: Who, gene: str) -> list[str]:
        order = _only([one for one in self.orders(who, gene)[1] if one["status"] in ("draft", "active")], "no-order")
        if order["status"] == "active":
            return [self._update(order, status="revoked")]
        self._tools(Call(tool="delete", type="ServiceRequest", id=order["id"]))
        return [order["id"]]

    def record(self, who: Who, gene: str, genotype: str, day: str) -> list[str]:
        patient, orders = self.orders(who, gene)
        _require(all(one["status"] != "completed" for one in orders), "already-done")
        order = _only([one for one in orders if one["status"] == "active"], "no-order")
        self._update(order, status="completed")
        return [self._create(shapes.result(ref(patient), ref(order), gene, genotype, day))]

    def correct(self, who: Who, gene: str, genotype: str) -> list[str]:
        return [self._update(self.latest_result(who, gene), status="corrected", valueString=genotype)]

    def refile(self, wrong: Who, right: Who, gene: str) -> list[str]:
        misfiled = self.latest_result(wrong, gene)
        self._update(misfiled, status="entered-in-error")
        self._update(self.read(misfiled["basedOn"][0]), status="active")
        return self.record(right, gene, misfiled["valueString"], misfiled["effectiveDateTime"])
