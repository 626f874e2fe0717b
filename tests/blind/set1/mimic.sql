-- Shared tables and macros for the MIMIC-IV cases. Every event table has pid and t.
CREATE MACRO named(name, words) AS regexp_matches(lower(name), '\b(' || words || ')\b');
CREATE MACRO systemic(name) AS NOT named(name, 'flush|lock|dwell|ophth|cream|ointment|crrt');
CREATE MACRO day_of(t) AS CAST(t AS DATE);

CREATE TABLE people AS
SELECT subject_id AS pid, gender AS sex, anchor_age::INT - anchor_year::INT AS age_offset, dod::DATE AS dod
FROM patients;

CREATE TABLE given AS
SELECT DISTINCT * FROM (
  SELECT subject_id AS pid, charttime::TIMESTAMP AS t, medication AS name FROM emar
  WHERE event_txt IN ('Administered', 'Delayed Administered', 'Partial Administered',
    'Administered Bolus from IV Drip', 'Administered in Other Location', 'Started', 'Delayed Started',
    'Started in Other Location', 'Restarted', 'Applied', 'Applied in Other Location',
    'Removed Existing / Applied New')
  UNION ALL
  SELECT subject_id, starttime::TIMESTAMP, label FROM inputevents JOIN d_items USING (itemid))
WHERE t IS NOT NULL AND systemic(name);

CREATE TABLE ordered AS
SELECT DISTINCT subject_id AS pid, starttime::TIMESTAMP AS t, drug AS name FROM prescriptions
WHERE starttime IS NOT NULL AND systemic(drug);

CREATE TABLE hosp AS
SELECT subject_id AS pid, hadm_id, admittime::TIMESTAMP AS t, dischtime::TIMESTAMP AS t_end,
       deathtime::TIMESTAMP AS died
FROM admissions;
CREATE TABLE icu AS
SELECT subject_id AS pid, intime::TIMESTAMP AS t, outtime::TIMESTAMP AS t_end FROM icustays;
CREATE TABLE deaths AS
SELECT pid, dod, (SELECT min(died) FROM hosp h WHERE h.pid = p.pid) AS died FROM people p;

CREATE TABLE dx AS
SELECT pid, hadm_id, t_end AS t, icd_version::INT AS ver, upper(replace(trim(icd_code), '.', '')) AS code
FROM diagnoses_icd JOIN hosp USING (hadm_id);
-- t is a date here: compare it with d0, never with t0
CREATE TABLE px AS
SELECT subject_id AS pid, hadm_id, chartdate::DATE AS t, icd_version::INT AS ver,
       upper(replace(trim(icd_code), '.', '')) AS code
FROM procedures_icd;

CREATE TABLE lab AS
SELECT DISTINCT subject_id AS pid, charttime::TIMESTAMP AS t, test, valuenum::DOUBLE AS v,
       ref_range_upper::DOUBLE AS uln
FROM labevents JOIN (VALUES ('50912', 'creatinine'), ('51006', 'bun'), ('50983', 'sodium'),
  ('50971', 'potassium'), ('50882', 'bicarbonate'), ('50931', 'glucose'), ('50813', 'lactate'),
  ('50862', 'albumin'), ('51222', 'hemoglobin'), ('51265', 'platelets'), ('51301', 'wbc'),
  ('51237', 'inr'), ('50861', 'alt'), ('50878', 'ast'), ('50885', 'bilirubin'), ('50852', 'hba1c'))
  i(itemid, test) USING (itemid)
WHERE valuenum IS NOT NULL;

CREATE MACRO egfr(cr, age, sex) AS
  142 * pow(least(cr / if(sex = 'F', 0.7, 0.9), 1), if(sex = 'F', -0.241, -0.302))
      * pow(greatest(cr / if(sex = 'F', 0.7, 0.9), 1), -1.2) * pow(0.9938, age) * if(sex = 'F', 1.012, 1);

-- Three-valued "at least k of" a list of booleans
CREATE MACRO at_least(k, parts) AS
  CASE WHEN len([x FOR x IN parts IF x]) >= k THEN true
       WHEN len([x FOR x IN parts IF x IS NOT FALSE]) < k THEN false END;

-- Each case fills arm_events, then cohort; base adds what criteria need
CREATE TABLE arm_events(pid VARCHAR, arm VARCHAR, t TIMESTAMP);
CREATE VIEW first_use AS
SELECT pid, min(arm) AS arm, t
FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
GROUP BY pid, t HAVING count(DISTINCT arm) = 1;
CREATE MACRO base_of(tbl) AS TABLE
SELECT p.pid, index_time AS t0, day_of(index_time) AS d0, age_offset + year(index_time) AS age, sex,
       (SELECT hadm_id FROM hosp h WHERE h.pid = p.pid AND h.t <= index_time
          AND (h.t_end IS NULL OR h.t_end >= index_time) ORDER BY h.t DESC, h.t_end DESC NULLS FIRST LIMIT 1) AS adm
FROM query_table(tbl) c JOIN people p ON p.pid = c.patient_id;
