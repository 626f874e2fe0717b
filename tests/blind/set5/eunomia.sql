CREATE MACRO db(t,z,n) AS t>=z::DATE-n AND t<z;
CREATE MACRO dbi(t,z,n) AS t>=z::DATE-n AND t<=z;
CREATE TABLE anc AS SELECT ancestor_concept_id a, descendant_concept_id d FROM concept_ancestor UNION SELECT concept_id,concept_id FROM concept;
CREATE TABLE rx AS SELECT DISTINCT person_id p, drug_exposure_start_date::DATE t, lower(concept_name) nm FROM drug_exposure JOIN anc ON d=drug_concept_id JOIN concept ON concept_id=a WHERE concept_class_id='Ingredient';
CREATE TABLE cond AS SELECT DISTINCT person_id p, condition_start_date::DATE t, concept_code code, concept_name nm FROM condition_occurrence JOIN anc ON d=condition_concept_id JOIN concept ON concept_id=a WHERE vocabulary_id='SNOMED';
CREATE TABLE proc AS SELECT DISTINCT person_id p, procedure_date::DATE t, concept_code code, concept_name nm FROM procedure_occurrence JOIN anc ON d=procedure_concept_id JOIN concept ON concept_id=a WHERE vocabulary_id='SNOMED';
CREATE TABLE op AS SELECT person_id p, observation_period_start_date::DATE t, observation_period_end_date::DATE e FROM observation_period;
CREATE TABLE per AS SELECT person_id p, make_date(year_of_birth::INT,coalesce(month_of_birth::INT,1),coalesce(day_of_birth::INT,1)) born, CASE gender_concept_id WHEN '8507' THEN 'M' WHEN '8532' THEN 'F' END sex FROM person;
CREATE MACRO w(s,r) AS regexp_full_match(s,r);
