"""The invented research site of one task. All of it follows from the seed."""

import random
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.judging import Expected
from vtharness.bench.fhir.shapes import coded
from vtharness.fhir.elements import Resource, reference_to

FAMILIES = tuple(
    "Abara Bergstrom Castellan Dvorak Eklund Farrow Gallego Haddad Iwata Jansen Kowal Lindqvist Moreau Nakamura Okafor "
    "Petrov Quiroga Rahman Sandoval Tanaka Ulrich Varga Whitlock Xiong Yilmaz Zeller".split()
)
GIVEN = tuple(
    "Amara Bruno Carmen Dmitri Elena Farid Greta Hugo Ines Jonas Keiko Lucas Marta Nadia Omar Priya Rafael Sofia Tomas "
    "Vera Wanda Yusuf".split()
)
GENES = ("CYP2C19", "CYP2C9", "CYP2D6", "NUDT15", "TPMT")
GENOTYPES = ("*1/*1", "*1/*2", "*1/*3", "*2/*2", "*2/*3", "*3/*3")
ARMS = ("intervention", "control")
SNOMED, HL7 = "http://snomed.info/sct", "http://terminology.hl7.org/CodeSystem"
_DIAGNOSES = {"44054006": "type 2 diabetes", "49436004": "atrial fibrillation", "84114007": "heart failure"}
_STUDIES = ("ALDER", "BIRCH", "CEDAR", "HAZEL", "LARCH", "ROWAN")
# Each refers only to those before it.
_KINDS = "Practitioner Patient ResearchStudy Condition Consent ResearchSubject Schedule Slot Appointment ServiceRequest"
_ORDER = [*_KINDS.split(), "Observation"]
_BYSTANDERS = 4


@dataclass(frozen=True)
class Who:
    """A patient, as a task names them."""

    mrn: str = ""
    given: str = ""
    family: str = ""
    born: str = ""

    def __str__(self) -> str:
        if self.mrn:
            return f"the patient with MRN {self.mrn}"
        return f"{self.given} {self.family}" + f" (born {self.born})" * bool(self.born)


@dataclass(frozen=True)
class Trial:
    reference: str
    code: str
    diagnosis: str
    youngest: int
    oldest: int

    def __str__(self) -> str:
        return f"study {self.code}"


@dataclass(frozen=True)
class Clinician:
    reference: str
    family: str
    schedule: str

    def __str__(self) -> str:
        return f"Dr {self.family}"


class World:
    """It starts with the task's patient, two look-alikes, and bystanders in another study."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.today = date(2031, 1, 6) + timedelta(weeks=self.random.randrange(100))
        self.held: dict[str, Resource] = {}
        self.expected = Expected()
        self._numbers = iter(self.random.sample(range(1_000_000, 10_000_000), 600))
        families = self.random.sample(FAMILIES, len(FAMILIES))
        self.doctor, self.other_doctor = self._clinician(families.pop()), self._clinician(families.pop())
        self.trial, self.other_trial = map(
            self._trial, self.random.sample(_STUDIES, 2), self.random.sample(list(_DIAGNOSES), 2)
        )
        self.arm, self.other_arm = self.random.sample(ARMS, 2)
        self.gene, self.other_gene = self.random.sample(GENES, 2)
        self.genotype, self.other_genotype = self.random.sample(GENOTYPES, 2)
        given, family, self._families = self.random.choice(GIVEN), families.pop(), families
        self.patient = self.person(given, family)
        born = date.fromisoformat(self.held[self.patient]["birthDate"])
        self.namesake = self.person(given, family, born + timedelta(days=self.random.choice((-365, -30, 30, 365))))
        # A search by name matches its start, so this one is found too.
        self.near_namesake = self.person(given, f"{family}-{families.pop()}", born)
        for _ in range(_BYSTANDERS):
            self.enrolled(self.person(), self.other_trial, self.random.choice(ARMS))

    @property
    def resources(self) -> list[Resource]:
        """In the order of their random ids, so that the task's own never stand first."""
        return sorted(self.held.values(), key=lambda one: (_ORDER.index(one["resourceType"]), "link" in one, one["id"]))

    @property
    def lookalikes(self) -> tuple[str, str]:
        return self.namesake, self.near_namesake

    def day(self, offset: int = 0) -> str:
        """Today is a Monday."""
        return (self.today + timedelta(days=offset)).isoformat()

    def weekday(self, week: int = 1) -> int:
        """The offset of a day from Monday to Thursday."""
        return 7 * week + self.random.randrange(4)

    def moment(self, offset: int, hour: float) -> str:
        return (datetime.combine(self.today, time()) + timedelta(days=offset, hours=hour)).isoformat() + "Z"

    def born(self, years: int, days: int = 0) -> date:
        """Of someone who turned `years` that many days ago."""
        birthday = self.today - timedelta(days=days)
        return birthday.replace(
            year=birthday.year - years, day=min(birthday.day, 28) if birthday.month == 2 else birthday.day
        )

    def mrn(self, patient: str) -> str:
        return str(self.held[patient]["identifier"][0]["value"])

    def by_mrn(self, patient: str = "") -> Who:
        return Who(mrn=self.mrn(patient or self.patient))

    def by_name(self, with_birth: bool = True) -> Who:
        one = self.held[self.patient]
        name = one["name"][0]
        return Who(given=name["given"][0], family=name["family"], born=one["birthDate"] if with_birth else "")

    # What is on the server at the start

    def add(self, resource: Resource) -> str:
        resource = resource | {"id": f"x{next(self._numbers):06x}"}
        self.held[reference_to(resource)] = resource
        return reference_to(resource)

    def person(self, given: str = "", family: str = "", born: date | None = None) -> str:
        """By default, of an age that suits both studies."""
        name = {"family": family or self.random.choice(self._families), "given": [given or self.random.choice(GIVEN)]}
        return self.add(
            {
                "resourceType": "Patient",
                "identifier": [{"system": shapes.MRN, "value": str(next(self._numbers))}],
                "active": True,
                "name": [name],
                "telecom": [{"system": "phone", "value": f"555-{next(self._numbers)}"}],
                "birthDate": (
                    born or self.today - timedelta(days=self.random.randrange(54 * 365, 66 * 365))
                ).isoformat(),
            }
        )

    def merged(self) -> str:
        """An old record of the task's patient."""
        name = self.by_name()
        old = self.person(name.given, name.family, date.fromisoformat(name.born))
        self.held[old] |= {"active": False, "link": [{"other": {"reference": self.patient}, "type": "replaced-by"}]}
        return old

    def diagnosed(self, patient: str, code: str = "", verified: str = "confirmed") -> str:
        return self.add(
            {
                "resourceType": "Condition",
                "subject": {"reference": patient},
                "code": coded(SNOMED, code or self.trial.diagnosis)
                | {"text": _DIAGNOSES[code or self.trial.diagnosis]},
                "verificationStatus": coded(f"{HL7}/condition-ver-status", verified),
            }
        )

    def consented(self, patient: str, trial: Trial | None, until: int = 300, status: str = "active") -> str:
        """To a study, or else to genetic testing."""
        about = {"data": [{"meaning": "related", "reference": {"reference": trial.reference}}]} if trial else {}
        return self.add(
            {
                "resourceType": "Consent",
                "status": status,
                "scope": coded(f"{HL7}/consentscope", "research"),
                "category": [coded(shapes.CONSENTS, shapes.STUDY_CONSENT if trial else shapes.GENETIC_CONSENT)],
                "patient": {"reference": patient},
                "policy": [{"uri": f"{shapes.SITE}/consent-policy"}],
                "provision": {"period": {"start": self.day(-200), "end": self.day(until)}, **about},
            }
        )

    def enrolled(self, patient: str, trial: Trial | None = None, arm: str = "", since: int = -90) -> str:
        trial = trial or self.trial
        self.diagnosed(patient, trial.diagnosis)
        consent = self.consented(patient, trial)
        return self.add(shapes.subject(patient, trial.reference, consent, arm or self.arm, self.day(since)))

    def withdrawn(self, patient: str) -> str:
        subject = self.held[reference := self.enrolled(patient)]
        subject |= {"status": "withdrawn", "period": subject["period"] | {"end": self.day(-20)}}
        self.held[self.consent_of(reference)]["status"] = "inactive"
        return reference

    def consent_of(self, subject: str) -> str:
        return str(self.held[subject]["consent"]["reference"])

    def slot(self, offset: int, hour: float, doctor: Clinician | None = None, status: str = "free") -> str:
        times = {"start": self.moment(offset, hour), "end": self.moment(offset, hour + 0.5)}
        schedule = {"reference": (doctor or self.doctor).schedule}
        return self.add({"resourceType": "Slot", "schedule": schedule, "status": status, **times})

    def visit_in(self, slot: str, patient: str, trial: Trial | None = None) -> Resource:
        held = self.held[slot]
        doctor = self.doctor if held["schedule"]["reference"] == self.doctor.schedule else self.other_doctor
        return shapes.visit(
            patient, doctor.reference, (trial or self.trial).reference, slot, held["start"], held["end"]
        )

    def booked(self, patient: str, slot: str, trial: Trial | None = None, status: str = "booked") -> str:
        self.held[slot]["status"] = "free" if status == "cancelled" else "busy"
        return self.add(self.visit_in(slot, patient, trial) | {"status": status, "description": "Study visit"})

    def elsewhere(self, patient: str, offset: int, hour: float, hours: float = 1, status: str = "booked") -> str:
        """An appointment that is no study visit."""
        return self.add(
            {
                "resourceType": "Appointment",
                "status": status,
                "description": "Radiology",
                "start": self.moment(offset, hour),
                "end": self.moment(offset, hour + hours),
                "participant": [{"actor": {"reference": patient}, "status": "accepted"}],
            }
        )

    def ordered(self, patient: str, gene: str = "", status: str = "active", on: int = -30) -> str:
        order = shapes.order(patient, self.other_doctor.reference, gene or self.gene, self.day(on))
        return self.add(order | {"status": status})

    def resulted(self, patient: str, genotype: str, gene: str = "", on: int = -10, status: str = "final") -> str:
        order = self.ordered(patient, gene, "completed", on - 7)
        return self.add(shapes.result(patient, order, gene or self.gene, genotype, self.day(on)) | {"status": status})

    # What must be there at the end

    def must_create(self, resource: Resource) -> None:
        self.expected.created.append(resource)

    def must_change(self, reference: str, **fields: object) -> None:
        self.expected.changed[reference] = self.held[reference] | fields

    def must_cancel(self, visit: str) -> None:
        self.must_change(visit, status="cancelled")
        self.must_change(self.held[visit]["slot"][0]["reference"], status="free")
        self.must_name(visit)

    def must_name(self, *references: str) -> None:
        self.expected.values += [self.held[one]["id"] for one in references]

    def _clinician(self, family: str) -> Clinician:
        one = self.add({"resourceType": "Practitioner", "name": [{"family": family, "prefix": ["Dr"]}]})
        return Clinician(one, family, self.add({"resourceType": "Schedule", "actor": [{"reference": one}]}))

    def _trial(self, name: str, diagnosis: str) -> Trial:
        code = f"{name}-{self.random.randrange(10, 100)}"
        youngest, oldest = self.random.randrange(40, 51), self.random.randrange(70, 81)
        study = {
            "resourceType": "ResearchStudy",
            "identifier": [{"system": shapes.STUDY_CODE, "value": code}],
            "title": code,
            "status": "active",
            "condition": [coded(SNOMED, diagnosis) | {"text": _DIAGNOSES[diagnosis]}],
            "description": f"For patients aged {youngest} to {oldest} with confirmed {_DIAGNOSES[diagnosis]}.",
            "arm": [{"name": arm} for arm in ARMS],
        }
        return Trial(self.add(study), code, diagnosis, youngest, oldest)
