-- Every draw is a hash of its row's key, so no row depends on the threads or on the order of work.
CREATE TEMP MACRO draw(key, purpose) AS (hash(xor(hash(key), hash(purpose || getvariable('seed')))) >> 11)::BIGINT / 2 ** 53;
CREATE TEMP MACRO below(n, share) AS floor(n * share)::INTEGER;
-- Zipf's law over 0 to n - 1. A larger `flat` takes weight from the first few.
CREATE TEMP MACRO zipf(n, flat, share) AS floor(flat * exp(ln(1 + n / flat) * share))::INTEGER - flat;
-- The logistic distribution: a bell with long tails.
CREATE TEMP MACRO bell(share) AS 0.55 * ln((share + 1e-9) / (1 - share));

-- Patients share each table's rows by a skewed weight. The running total of weights gives each a range of row ids.
CREATE TEMP TABLE patients AS
WITH drawn AS (
    SELECT
        range AS person_id,
        DATE '2008-01-01' + below(3650, draw(person_id, 'start')) AS first_day,
        365 + below(3300, draw(person_id, 'span')) AS span,
        least(1500, greatest(15, 80 * exp(0.7 * bell(draw(person_id, 'weight')))))::BIGINT AS weight
    FROM range(1, getvariable('patients') + 1)
)
SELECT
    *,
    (sum(weight) OVER (ORDER BY person_id))::BIGINT AS weight_so_far,
    (sum(weight) OVER ())::BIGINT AS all_weight
FROM drawn ORDER BY person_id;

CREATE TEMP MACRO rows_before(weight, all_weight, each) AS
    (weight::HUGEINT * each * getvariable('patients') // all_weight)::BIGINT;

-- `each` rows a patient on average. A row has its place among the patient's rows, and the day of one of the visits.
CREATE TEMP MACRO events(each) AS TABLE
WITH shares AS (
    SELECT
        person_id, first_day, span,
        rows_before(weight_so_far - weight, all_weight, each) AS first_row,
        rows_before(weight_so_far, all_weight, each) - first_row AS n_rows,
        rows_before(weight_so_far - weight, all_weight, 15) AS first_visit,
        rows_before(weight_so_far, all_weight, 15) - first_visit AS n_visits
    FROM patients
), placed AS (
    SELECT *, unnest(range(n_rows)) AS place FROM shares
), visited AS (
    SELECT *, first_row + place + 1 AS id, below(n_visits, (place + draw(id, 'visit' || each)) / n_rows) AS visit
    FROM placed
)
SELECT
    id, person_id, place, first_visit + visit + 1 AS visit_id,
    first_day + below(span, (visit + draw(visit_id, 'day')) / n_visits) AS day
FROM visited;

-- A patient's drugs and conditions recur: a row repeats one of the patient's earlier topics, or opens a new one.
CREATE TEMP MACRO topic(person_id, place, share) AS person_id * 10000 + below(1 + 0.7 * place, share);
CREATE TEMP MACRO sometimes_missing(value, share, key, purpose) AS if(draw(key, purpose) < share, NULL, value);

-- As in de-identified claims, only the year of birth is known.
INSERT INTO person BY NAME
SELECT
    person_id,
    CASE WHEN draw(person_id, 'sex') < 0.53 THEN 8532 WHEN draw(person_id, 'sex') < 0.995 THEN 8507 ELSE 0 END
        AS gender_concept_id,
    year(first_day) - below(90, sqrt(draw(person_id, 'age'))) AS year_of_birth,
    [8527, 0, 8516, 8515][1 + zipf(4, 1, draw(person_id, 'race'))] AS race_concept_id,
    0 AS ethnicity_concept_id,
    'P' || person_id AS person_source_value
FROM patients;

INSERT INTO observation_period BY NAME
SELECT
    person_id AS observation_period_id, person_id, first_day AS observation_period_start_date,
    first_day + span AS observation_period_end_date
FROM patients;

INSERT INTO death BY NAME
SELECT person_id, first_day + span AS death_date FROM patients WHERE draw(person_id, 'death') < 0.06;

INSERT INTO visit_occurrence BY NAME
SELECT
    id AS visit_occurrence_id,
    person_id,
    CASE WHEN kind < 0.88 THEN 9202 WHEN kind < 0.95 THEN 9203 WHEN kind < 0.985 THEN 9201 ELSE 262 END
        AS visit_concept_id,
    day AS visit_start_date,
    day::TIMESTAMP AS visit_start_datetime,
    day + if(kind < 0.95, 0, 1 + zipf(20, 2, draw(id, 'stay'))) AS visit_end_date,
    visit_end_date::TIMESTAMP AS visit_end_datetime,
    1 + person_id % 200 AS care_site_id
FROM (SELECT *, draw(id, 'kind') AS kind FROM events(15));

INSERT INTO condition_occurrence BY NAME
SELECT
    id AS condition_occurrence_id,
    person_id,
    coalesce(sometimes_missing(concept, 0.02, id, 'unmapped condition'), 0) AS condition_concept_id,
    day AS condition_start_date,
    day::TIMESTAMP AS condition_start_datetime,
    sometimes_missing(day, 0.7, id, 'condition end') AS condition_end_date,
    if(draw(id, 'status') < 0.4, 32902, 32908) AS condition_status_concept_id,
    visit_id AS visit_occurrence_id,
    concept::TEXT AS condition_source_value,
    source_concept_of(concept) AS condition_source_concept_id
FROM (
    SELECT
        *,
        topic(person_id, place, draw(id, 'condition')) AS topic,
        -- Hypertension is the first topic of over half of the patients.
        if(topic % 10000 = 0 AND draw(person_id, 'hypertension') < 0.55, 0, zipf(600, 8, draw(topic, 'disease')))
            AS family,
        concept_of(2, family, zipf(25, 1, draw(topic, 'subtype'))) AS concept
    FROM events(22)
);

INSERT INTO drug_exposure BY NAME
SELECT
    id AS drug_exposure_id,
    person_id,
    coalesce(sometimes_missing(concept, 0.02, id, 'unmapped drug'), 0) AS drug_concept_id,
    day AS drug_exposure_start_date,
    day::TIMESTAMP AS drug_exposure_start_datetime,
    sometimes_missing([30, 90, 7, 14][1 + zipf(4, 1, draw(topic, 'supply'))], 0.1, id, 'no supply') AS days_supply,
    day + coalesce(days_supply, 1) - 1 AS drug_exposure_end_date,
    days_supply AS quantity,
    if(draw(topic, 'route') < 0.85, 4132161, 0) AS route_concept_id,
    sometimes_missing(visit_id, 0.2, id, 'no visit') AS visit_occurrence_id,
    concept::TEXT AS drug_source_value,
    source_concept_of(concept) AS drug_source_concept_id
FROM (
    SELECT
        *,
        topic(person_id, place, draw(id, 'drug')) AS topic,
        concept_of(1, zipf(1000, 8, draw(topic, 'ingredient')), 1 + zipf(19, 1, draw(topic, 'form'))) AS concept
    FROM events(25)
);

INSERT INTO procedure_occurrence BY NAME
SELECT
    id AS procedure_occurrence_id,
    person_id,
    coalesce(sometimes_missing(concept, 0.02, id, 'unmapped procedure'), 0) AS procedure_concept_id,
    day AS procedure_date,
    day::TIMESTAMP AS procedure_datetime,
    1 AS quantity,
    visit_id AS visit_occurrence_id,
    concept::TEXT AS procedure_source_value,
    source_concept_of(concept) AS procedure_source_concept_id
FROM (
    SELECT *, concept_of(3, zipf(500, 2, draw(id, 'procedure')), zipf(10, 1, draw(id, 'technique'))) AS concept
    FROM events(8)
);

-- The lists follow the named tests. Their last entry serves all other tests.
INSERT INTO measurement BY NAME
SELECT
    id AS measurement_id,
    person_id,
    concept_of(4, family, 0) AS measurement_concept_id,
    day AS measurement_date,
    day::TIMESTAMP AS measurement_datetime,
    sometimes_missing(if(is_molar, round(88.4 * value), round(value, 1)), 0.05, id, 'no value') AS value_as_number,
    CASE WHEN value_as_number IS NULL THEN 0 WHEN is_molar THEN 8749 ELSE [8840, 8753, 8753, 8713, 8645, 8840][test] END
        AS unit_concept_id,
    if(is_molar, 53, [0.6, 3.5, 135, 12, 7, 20][test]) AS range_low,
    if(is_molar, 115, [1.3, 5.1, 145, 17, 45, 120][test]) AS range_high,
    visit_id AS visit_occurrence_id,
    measurement_concept_id::TEXT AS measurement_source_value,
    0 AS measurement_source_concept_id
FROM (
    SELECT
        *,
        zipf(2000, 2, draw(id, 'test')) AS family,
        1 + least(family, 5) AS test,
        -- One site in ten reports creatinine in umol/L.
        family = 0 AND person_id % 10 = 0 AS is_molar,
        [1.0, 4.3, 139, 13.2, 27, 50][test] * exp([0.35, 0.12, 0.03, 0.15, 0.7, 0.5][test] * bell(draw(id, 'value')))
            AS value
    FROM events(30)
);
