CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, encounter, admission, status, first_code(r.clinicalStatus) AS clinical_status,
    coalesce(onset, moment(r.recordedDate), moment(encounter_end)) AS moment,
    CASE WHEN onset IS NOT NULL THEN 'onset' WHEN r.recordedDate IS NOT NULL THEN 'recorded'
        WHEN encounter_end IS NOT NULL THEN 'encounter' END AS time_from,
    ending(abated) AS "end", codings(r.code) AS codings, r.code.text, NULL AS drug_name, first_code(r.category[1]) AS category,
    coalesce(
        of_version, CASE WHEN json_type(r.verificationStatus) = 'VARCHAR' THEN $not_r4 END, status_fault(status, $counting || $void),
        time_fault(began, 'onset'), time_fault(r.recordedDate, 'recordedDate'), time_fault(abated, 'abatement')) AS fault,
    why_left_out(status, $void, r.modifierExtension, patient) AS left_out,
    of_links || [
        CASE WHEN status IN ('provisional', 'unconfirmed') THEN 'counted though provisional or unconfirmed' END,
        CASE time_from WHEN 'recorded' THEN 'with no onset that can be read, dated when recorded'
            WHEN 'encounter' THEN 'with no date, dated at the end of the encounter' END
    ] AS remarks
FROM (
    SELECT *, coalesce(r.onsetDateTime, r.onsetPeriod.start) AS began,
        coalesce(r.abatementDateTime, r.abatementPeriod.end) AS abated,
        chosen_moment(began, r.onsetString, born, r.onsetAge, r.onsetRange) AS onset,
        list_transform(json_extract_string(r.verificationStatus, '$.coding[*].code'), lambda one: lower(one)) AS said,
        -- Beside FHIR's own code there may be SNOMED's.
        coalesce(list_filter(said, lambda one: list_contains($counting || $void, one))[1], said[1], lower(r.verificationStatus ->> 'text')) AS status
    FROM events);
