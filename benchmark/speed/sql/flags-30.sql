-- The bits of a patient's hits, where criterion `id` needs hits on two different days.
CREATE TEMP MACRO needing_two_days(id, bit, day) AS
    (bit_or(bit) & ~bit_of(id))
    | flag(id, min(if(bit & bit_of(id) > 0, day, NULL)) < max(if(bit & bit_of(id) > 0, day, NULL)));

CREATE TEMP TABLE flags AS
WITH visit_hits AS (
    SELECT
        person_id,
        zero - visit_start_date AS ago,
        flag('I5', visit_concept_id = 9202)
            | flag('E20', ago <= 30 AND visit_concept_id IN (9201, 262))
            | flag('E21', ago <= 365 AND visit_concept_id IN (9203, 262)) AS bit
    FROM cdm.visit_occurrence JOIN cohort USING (person_id)
    WHERE visit_start_date < zero AND visit_start_date >= zero - 730
), results AS (
    SELECT
        person_id,
        -- The units are mg/dL, umol/L, mmol/L, g/dL and U/L.
        CASE measurement_concept_id
            WHEN loinc('2160-0') THEN flag('E3', unit_concept_id IN (8840, 8749))
            WHEN loinc('2823-3') THEN flag('E22', unit_concept_id = 8753 AND measurement_date >= zero - 180)
            WHEN loinc('2951-2') THEN flag('E23', unit_concept_id = 8753 AND measurement_date >= zero - 180)
            WHEN loinc('718-7') THEN flag('E24', unit_concept_id = 8713)
            ELSE flag('E25', unit_concept_id = 8645 AND range_high > 0)
        END AS bit,
        CASE measurement_concept_id
            WHEN loinc('2160-0') THEN value_as_number > if(unit_concept_id = 8749, 132.6, 1.5)
            WHEN loinc('2823-3') THEN value_as_number > 5.5
            WHEN loinc('2951-2') THEN value_as_number < 130
            WHEN loinc('718-7') THEN value_as_number < 10
            ELSE value_as_number > 3 * range_high
        END AS is_beyond
    FROM cdm.measurement JOIN cohort USING (person_id)
    WHERE measurement_concept_id IN (loinc('2160-0'), loinc('2823-3'), loinc('2951-2'), loinc('718-7'), loinc('1742-6'))
        AND measurement_date < zero AND measurement_date >= zero - 365 AND value_as_number IS NOT NULL
), hits AS (
    SELECT person_id, needing_two_days('E10', bit, day) AS met, 0 AS measured FROM condition_hits GROUP BY person_id
    UNION ALL
    SELECT person_id, needing_two_days('E15', bit, day), 0 FROM drug_hits GROUP BY person_id
    UNION ALL
    SELECT person_id, needing_two_days('E21', bit, ago), 0 FROM visit_hits GROUP BY person_id
    UNION ALL
    SELECT person_id, bit, 0
    FROM cdm.procedure_occurrence JOIN concepts ON concept_id = procedure_concept_id JOIN cohort USING (person_id)
    WHERE domain_id = 'Procedure' AND zero - procedure_date BETWEEN nearest AND furthest
    UNION ALL
    SELECT person_id, if(is_beyond, bit, 0), bit FROM results
), judged AS (
    SELECT *, CASE gender_concept_id WHEN 8507 THEN true WHEN 8532 THEN false END OR age >= 40 AS is_male_or_older
    FROM people
)
SELECT
    person_id,
    arm,
    coalesce(hit, 0) | flag('I1', age BETWEEN 18 AND 84) | flag('I2', days_observed >= 365)
        | flag('I4', is_male_or_older) AS met,
    ((bit_of('E3') | bit_of('E22') | bit_of('E23') | bit_of('E24') | bit_of('E25')) & ~coalesce(measured, 0))
        | flag('I1', age IS NULL) | flag('I4', is_male_or_older IS NULL) AS unknown
FROM judged
LEFT JOIN (SELECT person_id, bit_or(met) AS hit, bit_or(measured) AS measured FROM hits GROUP BY person_id)
    USING (person_id);
