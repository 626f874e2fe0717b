-- Model-written. The raw files as site.md describes them, for both cases.
CREATE MACRO raw(name) AS TABLE FROM read_csv(getvariable('folder') || '/' || name || '.csv.gz', all_varchar = true);
CREATE MACRO names(text, words) AS regexp_matches(lower(text), '\b(' || words || ')\b');
CREATE MACRO years_old(born, t) AS year(t) - year(born) - (strftime(t, '%m%d') < strftime(born, '%m%d'))::INT;

-- The earliest row of the case's `exposure`; two arms at that moment leave the patient out.
CREATE MACRO first_use(exposure) AS TABLE
SELECT id, min(arm) AS arm, t AS t0, t::DATE AS d0
FROM (FROM query_table(exposure) WHERE arm IS NOT NULL QUALIFY t = min(t) OVER (PARTITION BY id))
GROUP BY id, t HAVING count(DISTINCT arm) = 1;

CREATE TABLE person AS SELECT subject_id AS id, gender, dob::TIMESTAMP AS born FROM raw('PATIENTS');
CREATE TABLE admission AS
SELECT subject_id AS id, hadm_id, admittime::TIMESTAMP AS t, dischtime::TIMESTAMP AS ended FROM raw('ADMISSIONS');
CREATE VIEW icu AS SELECT subject_id AS id, intime::TIMESTAMP AS t, outtime::TIMESTAMP AS ended FROM raw('ICUSTAYS');
CREATE TABLE diagnosis AS
SELECT id, hadm_id, icd9_code AS code, ended AS t FROM raw('DIAGNOSES_ICD') JOIN admission USING (hadm_id);
CREATE TABLE ordered AS SELECT subject_id AS id, drug, startdate::TIMESTAMP::DATE AS d FROM raw('PRESCRIPTIONS');

CREATE VIEW given AS
SELECT subject_id AS id, label AS drug, t FROM (
    SELECT subject_id, itemid, charttime::TIMESTAMP AS t FROM raw('INPUTEVENTS_CV')
    WHERE amount::DOUBLE > 0 OR rate::DOUBLE > 0
    UNION ALL
    SELECT subject_id, itemid, starttime::TIMESTAMP FROM raw('INPUTEVENTS_MV')
    WHERE statusdescription <> 'Rewritten' AND (amount::DOUBLE > 0 OR rate::DOUBLE > 0)
) JOIN raw('D_ITEMS') USING (itemid);

-- The only bounds here (creatinine under 0.4, platelets under 5) decide every test of the cases as their limit would.
CREATE TABLE lab AS
SELECT subject_id AS id, charttime::TIMESTAMP AS t,
    CASE itemid WHEN '50912' THEN 'creatinine' WHEN '51265' THEN 'platelets' WHEN '50813' THEN 'lactate' END AS test,
    coalesce(valuenum::DOUBLE, try_cast(regexp_extract(value, '^(?:<|LESS THAN )([0-9.]+)', 1) AS DOUBLE)) AS number
FROM raw('LABEVENTS') WHERE test IS NOT NULL AND number IS NOT NULL;
