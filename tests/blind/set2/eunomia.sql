-- Shared views for the Eunomia sample. Every source has pid and a date t.
-- The sample ships an empty COHORT file; its view would clash with the result table.
DROP VIEW IF EXISTS cohort;
CREATE VIEW pt AS SELECT person_id pid, CASE gender_concept_id WHEN '8507' THEN 'M' WHEN '8532' THEN 'F' END sex,
  year_of_birth::INT y, coalesce(month_of_birth::INT, 1) m, coalesce(day_of_birth::INT, 1) d FROM person;
CREATE VIEW obs AS SELECT person_id pid, observation_period_start_date::DATE t, observation_period_end_date::DATE t_end FROM observation_period;
CREATE TABLE family AS SELECT ancestor_concept_id a, descendant_concept_id d FROM concept_ancestor UNION SELECT concept_id, concept_id FROM concept;
CREATE TABLE rx AS SELECT DISTINCT person_id pid, drug_exposure_start_date::DATE t, lower(concept_name) drug
FROM drug_exposure JOIN family ON d = drug_concept_id JOIN concept ON concept_id = a WHERE concept_class_id = 'Ingredient';
CREATE TABLE dx AS SELECT DISTINCT person_id pid, condition_start_date::DATE t, concept_code code
FROM condition_occurrence JOIN family ON d = condition_concept_id JOIN concept ON concept_id = a WHERE vocabulary_id = 'SNOMED';
CREATE VIEW dx_icd10 AS SELECT person_id pid, condition_start_date::DATE t, upper(replace(concept_code, '.', '')) code
FROM condition_occurrence JOIN concept ON concept_id = condition_source_concept_id WHERE vocabulary_id LIKE 'ICD10%';
CREATE VIEW px AS SELECT DISTINCT person_id pid, procedure_date::DATE t, concept_code code
FROM procedure_occurrence JOIN family ON d = procedure_concept_id JOIN concept ON concept_id = a WHERE vocabulary_id = 'SNOMED';
