-- Shared views for the MIMIC-IV sample. Every source has pid and a time t.
CREATE VIEW pt AS SELECT subject_id pid, gender sex, anchor_age::INT - anchor_year::INT age_offset, dod::DATE dod FROM patients;
CREATE VIEW adm AS SELECT subject_id pid, hadm_id, admittime::TIMESTAMP t, dischtime::TIMESTAMP t_end, deathtime::TIMESTAMP deathtime FROM admissions;
CREATE VIEW icu AS SELECT subject_id pid, hadm_id, intime::TIMESTAMP t, outtime::TIMESTAMP t_end FROM icustays;
CREATE VIEW died AS SELECT pid, dod, (SELECT min(deathtime) FROM adm WHERE adm.pid = pt.pid) deathtime FROM pt;
CREATE MACRO named(s, words) AS regexp_matches(lower(s), '\b(' || words || ')\b');
CREATE MACRO systemic(s) AS NOT named(s, 'flush|lock|dwell|ophth|cream|ointment|crrt');
CREATE TABLE given AS SELECT DISTINCT * FROM (
  SELECT subject_id pid, charttime::TIMESTAMP t, medication drug FROM emar
  WHERE event_txt IN ('Administered', 'Delayed Administered', 'Partial Administered', 'Administered Bolus from IV Drip',
    'Administered in Other Location', 'Started', 'Delayed Started', 'Started in Other Location', 'Restarted', 'Applied',
    'Applied in Other Location', 'Removed Existing / Applied New')
  UNION ALL SELECT subject_id, starttime::TIMESTAMP, label FROM inputevents JOIN d_items USING (itemid)
) WHERE t IS NOT NULL AND systemic(drug);
CREATE TABLE ordered AS SELECT DISTINCT subject_id pid, starttime::TIMESTAMP t, drug FROM prescriptions WHERE starttime IS NOT NULL AND systemic(drug);
CREATE VIEW dx AS SELECT pid, hadm_id, t_end t, icd_version::INT ver, upper(trim(icd_code)) code FROM diagnoses_icd JOIN adm USING (hadm_id);
CREATE VIEW px AS SELECT subject_id pid, hadm_id, chartdate::DATE t, icd_version::INT ver, upper(trim(icd_code)) code FROM procedures_icd;
CREATE TABLE lab AS SELECT DISTINCT subject_id pid, test, charttime::TIMESTAMP t, valuenum::DOUBLE v, ref_range_upper::DOUBLE uln
FROM labevents JOIN (VALUES ('50912', 'creatinine'), ('51006', 'bun'), ('50983', 'sodium'), ('50971', 'potassium'),
  ('50882', 'bicarbonate'), ('50931', 'glucose'), ('50813', 'lactate'), ('50862', 'albumin'), ('51222', 'hemoglobin'),
  ('51265', 'platelets'), ('51301', 'wbc'), ('51237', 'inr'), ('50861', 'alt'), ('50878', 'ast'), ('50885', 'bilirubin'),
  ('50852', 'hba1c')) i(itemid, test) USING (itemid) WHERE valuenum IS NOT NULL;
CREATE MACRO egfr(cr, age, sex) AS CASE sex
  WHEN 'F' THEN 142 * pow(least(cr / 0.7, 1), -0.241) * pow(greatest(cr / 0.7, 1), -1.2) * pow(0.9938, age) * 1.012
  WHEN 'M' THEN 142 * pow(least(cr / 0.9, 1), -0.302) * pow(greatest(cr / 0.9, 1), -1.2) * pow(0.9938, age) END;
