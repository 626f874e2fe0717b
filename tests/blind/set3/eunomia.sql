-- Shared tables and macros for the Eunomia cases.
CREATE MACRO word(name, alternatives) AS regexp_full_match(name, alternatives);
CREATE TABLE r_tree AS SELECT ancestor_concept_id a, descendant_concept_id d FROM concept_ancestor UNION SELECT concept_id, concept_id FROM concept;
CREATE TABLE r_drug AS SELECT DISTINCT person_id pid, lower(concept_name) AS name, drug_exposure_start_date::DATE t
  FROM drug_exposure JOIN r_tree ON d = drug_concept_id JOIN concept ON concept_id = a WHERE concept_class_id = 'Ingredient';
CREATE TABLE r_cond AS SELECT DISTINCT person_id pid, concept_code code, condition_start_date::DATE t
  FROM condition_occurrence JOIN r_tree ON d = condition_concept_id JOIN concept ON concept_id = a WHERE vocabulary_id = 'SNOMED';
CREATE TABLE r_icd10 AS SELECT DISTINCT person_id pid, replace(concept_code, '.', '') code, condition_start_date::DATE t
  FROM condition_occurrence JOIN concept ON concept_id = condition_source_concept_id WHERE vocabulary_id LIKE 'ICD10%';
CREATE TABLE r_proc AS SELECT DISTINCT person_id pid, concept_code code, procedure_date::DATE t
  FROM procedure_occurrence JOIN r_tree ON d = procedure_concept_id JOIN concept ON concept_id = a WHERE vocabulary_id = 'SNOMED';
CREATE TABLE r_obs AS SELECT person_id pid, observation_period_start_date::DATE t, observation_period_end_date::DATE t_end FROM observation_period;
CREATE TABLE r_pt AS SELECT person_id pid, CASE gender_concept_id WHEN '8507' THEN 'M' WHEN '8532' THEN 'F' END sex,
  year_of_birth::INT y, coalesce(month_of_birth::INT, 1) * 100 + coalesce(day_of_birth::INT, 1) md,
  (SELECT min(death_date::DATE) FROM death WHERE death.person_id = person.person_id) dod FROM person;
CREATE MACRO at_least(k, xs) AS CASE WHEN len(list_filter(xs, lambda x: x)) >= k THEN true
  WHEN len(list_filter(xs, lambda x: x IS NOT false)) < k THEN false END;
