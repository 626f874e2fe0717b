CREATE TEMP TABLE criteria AS
SELECT
    id::criterion AS criterion_id, enum_code(criterion_id)::INTEGER + 1 AS step, bit_of(id) AS bit,
    starts_with(id, 'I') AS is_inclusion
FROM unnest(enum_range(NULL::criterion)) AS _(id);

SET VARIABLE inclusions = (SELECT bit_or(bit) FROM criteria WHERE is_inclusion);
CREATE TEMP MACRO failed(met) AS xor(met, getvariable('inclusions'));

CREATE TABLE cohort_index AS SELECT person_id AS patient_id, arm, zero::TIMESTAMP AS index_time FROM cohort;

CREATE TABLE criterion_flags AS
SELECT
    person_id AS patient_id, criterion_id, if(unknown & bit = 0, flags.met & bit > 0, NULL) AS met,
    failed(flags.met) & bit = 0 AS passed, step
FROM flags, criteria;

-- x & -x is the lowest bit of x.
CREATE TABLE eligibility AS
SELECT person_id AS patient_id, arm, failed(met) = 0 AS eligible, criterion_id AS first_failed
FROM flags LEFT JOIN criteria ON bit = (failed(met) & -failed(met));

-- Patients with the same bits are counted together.
CREATE TEMP TABLE tallies AS
SELECT
    criterion_id, step, arm,
    sum(if(met & bit > 0, n, 0))::BIGINT AS n_met,
    sum(if(unknown & bit > 0, n, 0))::BIGINT AS n_unknown,
    sum(if(failed(met) & bit = 0, n, 0))::BIGINT AS n_passed,
    sum(if(failed(met) & (bit - 1) = 0, n, 0))::BIGINT AS n_before,
    sum(if(failed(met) & (2 * bit - 1) = 0, n, 0))::BIGINT AS n_after
FROM (SELECT arm, met, unknown, count(*) AS n FROM flags GROUP BY ALL), criteria
GROUP BY ALL;

CREATE TABLE criterion_counts AS SELECT criterion_id, arm, n_met, n_unknown, n_passed, step FROM tallies;

CREATE TABLE attrition AS
SELECT step, criterion_id, arm, n_after AS n_remaining, n_before - n_after AS n_removed FROM tallies
UNION ALL
SELECT 0, NULL, arm, n_before, 0 FROM tallies WHERE step = 1;
