"""Model-written. First ever use of naproxen or ibuprofen."""

UNKNOWN_FAILS = set()
TESTS = {"8480-6": "systolic", "38483-4": "creatinine", "2160-0": "creatinine", "718-7": "hemoglobin"}


def patients(export):
    users = export.orders("Naproxen", "Ibuprofen")
    results = export.results(TESTS, users)
    heart = export.diagnoses("38341003", "53741008")
    acetaminophen = export.orders("acetaminophen")
    emergencies = export.visits("EMER")
    for patient, orders in users.items():
        zero, arm = min(orders)
        if any(t == zero and drug != arm for t, drug in orders):
            continue
        yield {
            "patient_id": patient,
            "arm": arm,
            "index_time": zero,
            "I1": 18 <= export.age(patient, zero) <= 75,
            "I2": results["systolic", patient].before(zero, days=730).test("latest", lambda v: v < 130),
            "E1": results["creatinine", patient].before(zero, days=730).test(max, lambda v: v > 1.2),
            "E2": results["hemoglobin", patient].before(zero, years=5).test(min, lambda v: v < 13),
            "E3": bool(heart[patient].before(zero)),
            "E4": bool(acetaminophen[patient].before(zero, days=730)),
            "E5": bool(emergencies[patient].before(zero, days=730)),
        }
