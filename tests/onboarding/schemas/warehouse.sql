-- A vendor's warehouse: numbers for categories with a table for each, doses named only by their order, merged and voided rows.
CREATE MACRO chart(patient, n) AS 'Z' || (patient + CASE WHEN patient % 10 = 0 AND n % 2 = 0 THEN 5000 ELSE 0 END);
CREATE TABLE pat_master AS SELECT 'Z' || (patient + old) AS pat_id, 'Testcase, Number ' || patient AS pat_name,
    (birth_date + old // 10)::TIMESTAMP AS birth_date, CASE sex WHEN 'female' THEN 1 WHEN 'male' THEN 2 END AS sex_c,
    CASE WHEN old = 0 THEN death END AS death_dttm
FROM patients, (VALUES (0), (5000)) v(old) WHERE old = 0 OR patient % 10 = 0;
CREATE TABLE pat_merge_hx AS SELECT 'Z' || (patient + 5000) AS old_pat_id, 'Z' || patient AS new_pat_id
FROM patients WHERE patient % 10 = 0;
CREATE TABLE lk_sex AS FROM (VALUES (1, 'Female'), (2, 'Male'), (3, 'Unknown')) v(sex_c, name);
CREATE TABLE lk_pat_class AS FROM (VALUES (101, 'Inpatient'), (102, 'Outpatient'), (103, 'Emergency')) v(pat_class_c, name);
CREATE TABLE lk_mar_action AS FROM (VALUES (1, 'Given'), (2, 'Missed'), (4, 'Canceled Entry'), (6, 'New Bag'), (9, 'Rate Verify'))
    v(mar_action_c, name);

CREATE TABLE hsp_enc AS SELECT 880000 + encounter AS enc_csn_id, chart(patient, encounter) AS pat_id,
    CASE kind WHEN 'hospital' THEN 101 WHEN 'outpatient' THEN 102 ELSE 103 END AS pat_class_c,
    start_time AS hosp_admsn_time, end_time AS hosp_disch_time FROM encounters WHERE kind <> 'icu';

CREATE TABLE medication_list AS SELECT 40 + row_number() OVER (ORDER BY drug) AS medication_id, upper(drug) || ' TABLET' AS name
FROM orders GROUP BY drug;
CREATE TABLE order_med AS SELECT order_id AS order_med_id, chart(patient, order_id) AS pat_id, 880000 + admission AS enc_csn_id,
    medication_id, time AS order_inst
FROM orders JOIN medication_list ON name = upper(drug) || ' TABLET';
CREATE TABLE mar_lines AS SELECT order_id AS order_med_id, dose_id AS line, time AS taken_time, time + INTERVAL 3 HOUR AS saved_time,
    [1, 6][1 + dose_id % 2] AS mar_action_c FROM doses
UNION ALL SELECT order_id, 9000 + dose_id, time - INTERVAL 9 DAY, time, [2, 4, 9][1 + dose_id % 3] FROM doses WHERE dose_id % 4 = 0;

CREATE TABLE dx_list AS SELECT row_number() OVER (ORDER BY code) + 100 AS dx_id, min(title) AS dx_name, code AS ref_bill_code,
    CASE system WHEN 'ICD9CM' THEN 1 ELSE 2 END AS code_set_c FROM diagnoses GROUP BY code, system;
CREATE TABLE problem_list AS SELECT 2 * diagnosis_id + void AS problem_list_id, chart(patient, diagnosis_id) AS pat_id, dx_id,
    time - void * INTERVAL 400 DAY AS noted_dttm, ['N', 'Y'][1 + void] AS deleted_yn
FROM diagnoses JOIN dx_list ON ref_bill_code = code, range(2) r(void) WHERE void = 0 OR diagnosis_id % 3 = 0;

CREATE TABLE component_list AS SELECT 1500 + row_number() OVER (ORDER BY test) AS component_id, upper(test) AS name
FROM results GROUP BY test;
CREATE TABLE order_proc AS SELECT result_id AS order_proc_id, chart(patient, result_id) AS pat_id, time AS specimen_taken_time FROM results;
CREATE TABLE order_results AS SELECT result_id AS order_proc_id, component_id, concat(comparator, value) AS ord_value,
    CASE WHEN comparator IS NULL THEN value ELSE 9999999 END AS ord_num_value, unit AS reference_unit,
    upper_limit AS reference_high, time + INTERVAL 30 HOUR AS result_time
FROM results JOIN component_list ON name = upper(test);
