CREATE TEMP TABLE flags AS
WITH hits AS (
    SELECT person_id, bit AS met, 0 AS measured FROM condition_hits
    UNION ALL
    SELECT person_id, bit, 0 FROM drug_hits
    UNION ALL
    SELECT person_id, flag('E3', value_as_number > if(unit_concept_id = 8749, 132.6, 1.5)), bit_of('E3')
    FROM cdm.measurement JOIN cohort USING (person_id)
    WHERE measurement_concept_id = loinc('2160-0') AND zero - measurement_date BETWEEN 1 AND 365
        AND value_as_number IS NOT NULL AND unit_concept_id IN (8840, 8749)  -- mg/dL, umol/L
)
SELECT
    person_id,
    arm,
    coalesce(hit, 0) | flag('I1', age BETWEEN 18 AND 84) | flag('I2', days_observed >= 365) AS met,
    (bit_of('E3') & ~coalesce(measured, 0)) | flag('I1', age IS NULL) AS unknown
FROM people
LEFT JOIN (SELECT person_id, bit_or(met) AS hit, bit_or(measured) AS measured FROM hits GROUP BY person_id)
    USING (person_id);
