CREATE TYPE arm AS ENUM ('Lisinopril', 'Hydrochlorothiazide');

-- A patient's criteria are the bits of one integer, in the order of attrition.
CREATE TEMP MACRO bit_of(id) AS 1 << enum_code(id::criterion)::INTEGER;
CREATE TEMP MACRO flag(id, holds) AS if(holds, bit_of(id), 0);

CREATE TEMP TABLE concepts AS
SELECT DISTINCT
    descendant_concept_id AS concept_id, domain_id, arm::arm AS arm, bit_of(criterion_id) AS bit, nearest, furthest
FROM (
    FROM rules
    UNION ALL BY NAME
    FROM (VALUES ('Lisinopril', 'RxNorm', '29046'), ('Hydrochlorothiazide', 'RxNorm', '5487'))
        AS _(arm, vocabulary_id, concept_code)
)
JOIN cdm.concept USING (vocabulary_id, concept_code)
JOIN cdm.concept_ancestor ON ancestor_concept_id = concept_id;

-- A few constants filter the measurements faster than a join does.
SET VARIABLE tests = (
    SELECT map(list(concept_code), list(concept_id)) FROM cdm.concept
    WHERE vocabulary_id = 'LOINC' AND concept_code IN ('2160-0', '2823-3', '2951-2', '718-7', '1742-6')
);
CREATE TEMP MACRO loinc(code) AS getvariable('tests')[code];

-- One scan of the drugs serves both the arms and the criteria.
CREATE TEMP TABLE drugs AS
SELECT person_id, drug_exposure_start_date AS day, arm, bit, nearest, furthest
FROM cdm.drug_exposure JOIN concepts ON concept_id = drug_concept_id
WHERE domain_id = 'Drug';

CREATE TEMP TABLE cohort AS
SELECT person_id, if(lisinopril = zero, 'Lisinopril'::arm, 'Hydrochlorothiazide'::arm) AS arm, zero
FROM (
    SELECT
        person_id,
        min(if(arm = 'Lisinopril'::arm, day, NULL)) AS lisinopril,
        min(if(arm = 'Hydrochlorothiazide'::arm, day, NULL)) AS thiazide,
        least(lisinopril, thiazide) AS zero
    FROM drugs WHERE arm IS NOT NULL GROUP BY person_id
)
WHERE lisinopril IS DISTINCT FROM thiazide AND zero BETWEEN '2010-01-01' AND '2022-12-31';

CREATE TEMP VIEW people AS
SELECT
    person_id,
    arm,
    gender_concept_id,
    year(zero) - year_of_birth
        - (month(zero) * 100 + day(zero) < coalesce(month_of_birth, 1) * 100 + coalesce(day_of_birth, 1))::INTEGER AS age,
    zero - observation_period_start_date AS days_observed
FROM cohort
LEFT JOIN cdm.person USING (person_id)
-- OMOP's periods do not overlap, so at most one covers time zero.
LEFT JOIN (
    SELECT person_id, observation_period_start_date FROM cdm.observation_period JOIN cohort USING (person_id)
    WHERE zero BETWEEN observation_period_start_date AND observation_period_end_date
) USING (person_id);

CREATE TEMP VIEW drug_hits AS
SELECT person_id, bit, day FROM drugs JOIN cohort USING (person_id)
WHERE bit IS NOT NULL AND zero - day BETWEEN nearest AND furthest;

CREATE TEMP VIEW condition_hits AS
SELECT person_id, bit, condition_start_date AS day
FROM cdm.condition_occurrence JOIN concepts ON concept_id = condition_concept_id JOIN cohort USING (person_id)
WHERE domain_id = 'Condition' AND zero - day BETWEEN nearest AND furthest;
