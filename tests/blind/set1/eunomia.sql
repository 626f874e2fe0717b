-- Shared tables and macros for the Eunomia cases. Every event table has pid and t (a date).
-- The sample has an empty COHORT file, whose view would take the name each case needs.
DROP VIEW IF EXISTS cohort;
CREATE MACRO day_of(t) AS CAST(t AS DATE);

CREATE TABLE people AS
SELECT DISTINCT person_id AS pid, CASE gender_concept_id WHEN '8507' THEN 'M' WHEN '8532' THEN 'F' END AS sex,
       year_of_birth::INT AS y, coalesce(month_of_birth::INT, 1) AS m, coalesce(day_of_birth::INT, 1) AS d
FROM person;

CREATE TABLE lineage AS
SELECT ancestor_concept_id AS up, descendant_concept_id AS down FROM concept_ancestor
UNION SELECT concept_id, concept_id FROM concept;

CREATE TABLE drug AS
SELECT DISTINCT person_id AS pid, day_of(drug_exposure_start_date) AS t, lower(concept_name) AS name
FROM drug_exposure JOIN lineage ON down = drug_concept_id JOIN concept ON concept_id = up
WHERE concept_class_id = 'Ingredient';

CREATE TABLE cond AS
SELECT DISTINCT person_id AS pid, day_of(condition_start_date) AS t, concept_code AS code
FROM condition_occurrence JOIN lineage ON down = condition_concept_id JOIN concept ON concept_id = up
WHERE vocabulary_id = 'SNOMED';

CREATE TABLE cond_icd10 AS
SELECT DISTINCT person_id AS pid, day_of(condition_start_date) AS t, upper(replace(concept_code, '.', '')) AS code
FROM condition_occurrence JOIN concept ON concept_id = condition_source_concept_id
WHERE vocabulary_id LIKE 'ICD10%';

CREATE TABLE proc AS
SELECT DISTINCT person_id AS pid, day_of(procedure_date) AS t, concept_code AS code
FROM procedure_occurrence JOIN lineage ON down = procedure_concept_id JOIN concept ON concept_id = up
WHERE vocabulary_id = 'SNOMED';

CREATE TABLE obs AS
SELECT DISTINCT person_id AS pid, day_of(observation_period_start_date) AS t,
       day_of(observation_period_end_date) AS t_end
FROM observation_period;
CREATE TABLE deaths AS SELECT person_id AS pid, day_of(death_date) AS t FROM death;

-- Days since the start of the period that covers a date; null without one
CREATE MACRO days_observed(who, on_day) AS
  (SELECT on_day - max(o.t) FROM obs o WHERE o.pid = who AND o.t <= on_day AND (o.t_end IS NULL OR o.t_end >= on_day));

CREATE MACRO at_least(k, parts) AS
  CASE WHEN len([x FOR x IN parts IF x]) >= k THEN true
       WHEN len([x FOR x IN parts IF x IS NOT FALSE]) < k THEN false END;

-- Each case fills arm_events, then cohort; base adds what criteria need
CREATE TABLE arm_events(pid VARCHAR, arm VARCHAR, t DATE);
CREATE VIEW first_use AS
SELECT pid, min(arm) AS arm, t
FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
GROUP BY pid, t HAVING count(DISTINCT arm) = 1;
CREATE MACRO base_of(tbl) AS TABLE
SELECT p.pid, day_of(index_time) AS t0, day_of(index_time) AS d0, sex,
       year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT AS age
FROM query_table(tbl) c JOIN people p ON p.pid = c.patient_id;
