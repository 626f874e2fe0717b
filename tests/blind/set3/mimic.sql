-- Shared tables and macros for the MIMIC-IV cases.
CREATE MACRO word(name, alternatives) AS regexp_matches(name, '\b(' || alternatives || ')\b');
CREATE MACRO systemic(name) AS NOT word(name, 'flush|lock|dwell|ophth|cream|ointment|crrt');
CREATE TABLE r_given AS SELECT DISTINCT * FROM (
  SELECT subject_id pid, lower(medication) AS name, charttime::TIMESTAMP t FROM emar
  WHERE event_txt IN ('Administered','Delayed Administered','Partial Administered',
    'Administered Bolus from IV Drip','Administered in Other Location','Started','Delayed Started',
    'Started in Other Location','Restarted','Applied','Applied in Other Location','Removed Existing / Applied New')
  UNION ALL SELECT subject_id, lower(label), starttime::TIMESTAMP FROM inputevents JOIN d_items USING (itemid)
) WHERE systemic(name) AND t IS NOT NULL;
CREATE TABLE r_ordered AS SELECT DISTINCT subject_id pid, lower(drug) AS name, starttime::TIMESTAMP t
  FROM prescriptions WHERE systemic(lower(drug)) AND starttime IS NOT NULL;
CREATE TABLE r_lab AS SELECT DISTINCT subject_id pid, test, charttime::TIMESTAMP t, valuenum::DOUBLE v, ref_range_upper::DOUBLE uln
  FROM labevents JOIN (VALUES ('50912','creatinine'),('51006','bun'),('50983','sodium'),('50971','potassium'),
    ('50882','bicarbonate'),('50931','glucose'),('50813','lactate'),('50862','albumin'),('51222','hemoglobin'),
    ('51265','platelets'),('51301','wbc'),('51237','inr'),('50861','alt'),('50878','ast'),('50885','bilirubin'),
    ('50852','hba1c')) k(itemid, test) USING (itemid) WHERE valuenum IS NOT NULL;
CREATE TABLE r_adm AS SELECT subject_id pid, hadm_id, admittime::TIMESTAMP t, dischtime::TIMESTAMP t_end, deathtime::TIMESTAMP died FROM admissions;
CREATE TABLE r_icu AS SELECT subject_id pid, intime::TIMESTAMP t, outtime::TIMESTAMP t_end FROM icustays;
CREATE TABLE r_dx AS SELECT pid, hadm_id, icd_version ver, upper(trim(icd_code)) code, t_end t FROM diagnoses_icd JOIN r_adm USING (hadm_id);
CREATE TABLE r_px AS SELECT subject_id pid, icd_version ver, upper(trim(icd_code)) code, chartdate::DATE t FROM procedures_icd;
CREATE TABLE r_pt AS SELECT subject_id pid, gender sex, anchor_age::INT - anchor_year::INT age_offset, dod::DATE dod,
  (SELECT min(died) FROM r_adm WHERE r_adm.pid = subject_id) died FROM patients;
CREATE MACRO egfr(cr, age, sex) AS 142 * pow(0.9938, age) * CASE sex
  WHEN 'F' THEN 1.012 * pow(least(cr / 0.7, 1), -0.241) * pow(greatest(cr / 0.7, 1), -1.2)
  WHEN 'M' THEN pow(least(cr / 0.9, 1), -0.302) * pow(greatest(cr / 0.9, 1), -1.2) END;
CREATE MACRO at_least(k, xs) AS CASE WHEN len(list_filter(xs, lambda x: x)) >= k THEN true
  WHEN len(list_filter(xs, lambda x: x IS NOT false)) < k THEN false END;
