-- What all events share: their patient and encounter, and what is wrong with either.
CREATE OR REPLACE VIEW events AS
SELECT file, id, r, bases, patient, born, encounter, admission, encounter_end,
    CASE WHEN $is_foreign THEN $not_r4 END AS of_version,
    [
        CASE WHEN r.$encounter IS NOT NULL AND encounter IS NULL THEN 'whose encounter is not in the source, kept with none' END,
        CASE WHEN starts_with(r.subject.reference, 'http') AND len(bases) = 0
            THEN 'whose subject is an absolute URL, taken to be on the exporting server' END
    ] AS of_links
FROM resources
LEFT JOIN patient_keys ON patient_keys.key = key_of(r.subject, 'Patient', r.contained, bases)
LEFT JOIN encounter_keys ON encounter_keys.key = key_of(r.$encounter, 'Encounter', r.contained, bases);
