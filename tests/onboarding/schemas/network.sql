-- A research network's common model: dates and times of day apart, two-letter codes, LOINC, and ICD codes by type.
CREATE MACRO clock(t) AS strftime(t, '%H:%M');
CREATE TABLE demographic AS SELECT 'PT' || patient AS patid, birth_date, coalesce(upper(sex[1]), 'UN') AS sex FROM patients;
CREATE TABLE death AS SELECT 'PT' || patient AS patid, death::DATE AS death_date, 'L' AS death_source
FROM patients WHERE death IS NOT NULL;
CREATE TABLE enrollment AS SELECT 'PT' || patient AS patid, first_day AS enr_start_date, last_day AS enr_end_date, 'E' AS enr_basis
FROM observation;
CREATE TABLE encounter AS SELECT 'E' || encounter AS encounterid, 'PT' || patient AS patid,
    start_time::DATE AS admit_date, clock(start_time) AS admit_time, end_time::DATE AS discharge_date,
    clock(end_time) AS discharge_time, CASE kind WHEN 'hospital' THEN 'IP' WHEN 'emergency' THEN 'ED' ELSE 'AV' END AS enc_type
FROM encounters WHERE kind <> 'icu';
CREATE TABLE prescribing AS SELECT 'R' || order_id AS prescribingid, 'PT' || patient AS patid, 'E' || admission AS encounterid,
    time::DATE AS rx_order_date, clock(time) AS rx_order_time, drug || ' oral tablet' AS raw_rx_med_name FROM orders;
CREATE TABLE med_admin AS SELECT 'M' || dose_id AS medadminid, 'PT' || patient AS patid, 'E' || admission AS encounterid,
    'R' || order_id AS prescribingid, time::DATE AS medadmin_start_date, clock(time) AS medadmin_start_time,
    drug AS raw_medadmin_med_name FROM doses;
CREATE TABLE diagnosis AS SELECT 'D' || diagnosis_id AS diagnosisid, 'PT' || patient AS patid, 'E' || admission AS encounterid,
    time::DATE AS dx_date, clock(time) AS dx_time, code AS dx, CASE system WHEN 'ICD9CM' THEN '09' ELSE '10' END AS dx_type,
    'FI' AS dx_source FROM diagnoses;
CREATE TABLE procedures AS SELECT 'X' || procedure_id AS proceduresid, 'PT' || patient AS patid, time::DATE AS px_date,
    code AS px, CASE system WHEN 'ICD9Proc' THEN '09' ELSE '10' END AS px_type FROM memory.procedures;
CREATE TABLE lab_result_cm AS SELECT 'L' || result_id AS lab_result_cm_id, 'PT' || patient AS patid,
    CASE test WHEN 'creatinine' THEN '2160-0' WHEN 'sodium' THEN '2951-2' WHEN 'CRP' THEN '1988-5' ELSE '777-3' END AS lab_loinc,
    time::DATE AS specimen_date, clock(time) AS specimen_time, time::DATE + 2 AS result_date, value AS result_num,
    CASE comparator WHEN '<' THEN 'LT' WHEN '>' THEN 'GT' ELSE 'EQ' END AS result_modifier, unit AS result_unit,
    upper_limit AS norm_range_high
FROM results WHERE test IN ('creatinine', 'sodium', 'CRP', 'platelets');
