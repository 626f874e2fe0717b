-- A star: one table of all facts, whose codes have a prefix and are named in a dimension.
CREATE TEMP TABLE fact AS
SELECT patient, admission, 'MED:' || (hash(drug) % 99991) AS code, drug AS name, time, NULL::DOUBLE AS value, NULL AS sign, NULL AS unit FROM orders
UNION ALL SELECT patient, admission, replace(system, 'CM', '') || ':' || code, title, time, NULL, NULL, NULL FROM diagnoses
UNION ALL SELECT patient, admission, upper(system) || ':' || code, title, time, NULL, NULL, NULL FROM procedures
UNION ALL SELECT patient, admission, 'LAB:' || (hash(test) % 99991), test, time, value,
    CASE comparator WHEN '<' THEN 'L' WHEN '>' THEN 'G' ELSE 'E' END, nullif(unit, '') FROM results;

CREATE TABLE patient_dimension AS SELECT patient AS patient_num, CASE WHEN death IS NULL THEN 'N' ELSE 'Y' END AS vital_status_cd,
    birth_date, death AS death_date, upper(sex[1]) AS sex_cd, TIMESTAMP '2024-01-05 03:00' AS update_date FROM patients;
CREATE TABLE visit_dimension AS SELECT encounter AS encounter_num, patient AS patient_num, start_time AS start_date,
    end_time AS end_date, CASE kind WHEN 'hospital' THEN 'I' ELSE upper(kind[1]) END AS inout_cd
FROM encounters WHERE kind <> 'icu';
CREATE TABLE concept_dimension AS SELECT '\all\' || code || '\' AS concept_path, code AS concept_cd, min(name) AS name_char
FROM fact GROUP BY code;
CREATE TABLE observation_fact AS SELECT admission AS encounter_num, patient AS patient_num, code AS concept_cd, time AS start_date,
    '@' AS modifier_cd, 1 AS instance_num, CASE WHEN value IS NOT NULL THEN 'N' END AS valtype_cd, sign AS tval_char,
    value AS nval_num, unit AS units_cd, TIMESTAMP '2024-01-05 03:00' AS import_date FROM fact;
