"""MIMIC-IV with the tables and columns of intensive care. Time zero is 2020-06-01 12:00."""

from datetime import datetime, timedelta
from itertools import count
from typing import ClassVar

from tiny import TIME_ZERO, Mimic


def at(hours):
    """So many hours after time zero."""
    return str(datetime.fromisoformat(TIME_ZERO) + timedelta(hours=hours))


class Icu(Mimic):
    schema: ClassVar = Mimic.schema | {
        "admissions": "subject_id hadm_id admittime dischtime deathtime race",
        "diagnoses_icd": "subject_id hadm_id seq_num icd_code icd_version",
        "labevents": "labevent_id subject_id hadm_id specimen_id itemid charttime value valuenum valueuom",
        "chartevents": "subject_id hadm_id charttime itemid value valuenum",
        "inputevents": "subject_id hadm_id orderid linkorderid itemid starttime endtime amount rate rateuom",
        "procedureevents": "subject_id hadm_id orderid itemid starttime endtime",
        "outputevents": "subject_id hadm_id charttime itemid value",
        "microbiologyevents": """subject_id hadm_id chartdate charttime test_itemid test_name org_itemid org_name
            ab_name comments""",
    }
    ids = count(1)

    def chart(self, patient, hour, item, number=None, text=None):
        row = {"subject_id": patient, "charttime": at(hour), "itemid": item, "valuenum": number, "value": text}
        self.add(chartevents=[row])

    def lab(self, patient, hour, item, number=None, **cells):
        row = {"subject_id": patient, "charttime": at(hour), "itemid": item, "valuenum": number}
        self.add(labevents=[row | {"labevent_id": next(self.ids)} | cells])

    def gas(self, patient, hour, po2, fio2=None, kind="ART."):
        specimen = next(self.ids)
        self.lab(patient, hour, 52033, value=kind, specimen_id=specimen)
        self.lab(patient, hour, 50821, po2, specimen_id=specimen)
        if fio2:
            self.lab(patient, hour, 50816, fio2, specimen_id=specimen)

    def procedure(self, patient, first, last, item):
        self.add(procedureevents=[{"subject_id": patient, "starttime": at(first), "endtime": at(last), "itemid": item}])

    def infuse(self, patient, first, last, item, **cells):
        order = next(self.ids)
        row = {"subject_id": patient, "starttime": at(first), "endtime": at(last), "itemid": item, "amount": 300}
        self.add(inputevents=[row | {"orderid": order, "linkorderid": order} | cells])

    def void(self, patient, hour, volume, item=226559):
        self.add(outputevents=[{"subject_id": patient, "charttime": at(hour), "itemid": item, "value": volume}])

    def bill(self, patient, day, code):
        self.add(procedures_icd=[{"subject_id": patient, "chartdate": day, "icd_code": code, "icd_version": 10}])
