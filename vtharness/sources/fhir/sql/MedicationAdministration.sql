CREATE OR REPLACE TABLE flat AS
SELECT file, drugs.id, patient, encounter, admission, lower(r.status) AS status,
    medication, is_ingredient, codings, text, drug_name, remarks, first_code(r.category) AS category,
    moment(given) AS moment, ending(r.effectivePeriod.end) AS "end",
    words_of(r.dosage.route) AS route, words_of(r.dosage.method) AS method,
    number_of(r.dosage.dose) AS dose, unit_of(r.dosage.dose) AS dose_unit,
    coalesce(urns.id, nullif(regexp_extract(request_key, '^(?:MedicationRequest/|urn:uuid:)(.+)', 1), '')) AS request,
    coalesce(
        of_version, status_fault(status, $counting || $void),
        time_fault(given, 'effective time'), time_fault(r.effectivePeriod.end, 'effectivePeriod.end')) AS fault,
    why_left_out(status, $void, r.modifierExtension, patient) AS left_out
FROM (
    SELECT *, coalesce(r.effectiveDateTime, r.effectivePeriod.start) AS given,
        url_key(r.request.reference, 'MedicationRequest', bases) AS request_key
    FROM drugs
) AS drugs LEFT JOIN urns ON urns.type = 'MedicationRequest' AND urns.key = request_key;
DROP TABLE parsed;
