"""Model-written. First use of amoxicillin or penicillin V after a washout."""

from statistics import fmean

UNKNOWN_FAILS = {"E3"}
TESTS = {"8462-4": "diastolic", "4548-4": "hba1c", "39156-5": "bmi", "29463-7": "weight", "8302-2": "height"}


def obese(results, patient, zero):
    """The recorded BMI, or without one, the latest weight over the latest height."""
    if recorded := results["bmi", patient].before(zero, days=730):
        return recorded.test("latest", lambda v: v > 30)
    heights = results["height", patient].before(zero, years=5, inclusive=True)
    weights = results["weight", patient].before(zero, days=730)
    return weights.test("latest", lambda kg: kg / (heights.latest() / 100) ** 2 > 30) if heights else None


def patients(export):
    users = export.orders("Amoxicillin", "Penicillin V")
    results = export.results(TESTS, users)
    sinusitis = export.diagnoses("444814009")
    nsaids = export.orders("ibuprofen", "naproxen")
    admissions = export.visits("IMP")
    for patient, orders in users.items():
        new = [(t, drug) for t, drug in orders if 2011 <= t.year <= 2018 and not orders.before(t, days=365)]
        if not new:
            continue
        zero, arm = min(new)
        if any(t == zero and drug != arm for t, drug in new):
            continue
        age = export.age(patient, zero)
        yield {
            "patient_id": patient,
            "arm": arm,
            "index_time": zero,
            "I1": age >= 5,
            "I2": results["diastolic", patient].before(zero, years=3).test(fmean, lambda v: 70 <= v <= 85),
            "E1": export.people[patient]["gender"] == "female" and 18 <= age <= 45,
            "E2": results["hba1c", patient].before(zero, days=730).test("latest", lambda v: v >= 6.2),
            "E3": obese(results, patient, zero),
            "E4": len(sinusitis[patient].before(zero, years=5, inclusive=True)) >= 2,
            "E5": bool(nsaids[patient].before(zero, days=730)),
            "E6": bool(admissions[patient].before(zero, years=5)),
        }
