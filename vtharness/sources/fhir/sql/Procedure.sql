CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, encounter, admission, lower(r.status) AS status,
    chosen_moment(began, r.performedString, born, r.performedAge, r.performedRange) AS moment,
    ending(r.performedPeriod.end) AS "end",
    codings(r.code) AS codings, r.code.text, NULL AS drug_name, first_code(r.category) AS category,
    coalesce(
        of_version, status_fault(status, $counting || $void),
        time_fault(began, 'performed time'), time_fault(r.performedPeriod.end, 'performedPeriod.end')) AS fault,
    why_left_out(status, $void, r.modifierExtension, patient) AS left_out,
    of_links AS remarks
FROM (SELECT *, coalesce(r.performedDateTime, r.performedPeriod.start) AS began FROM events);
