-- MIMIC-IV's rows with their true labels and their groups. The labels were defined before any result was seen,
-- but for two_classes.
CREATE MACRO source(name) AS TABLE FROM read_csv(getvariable('folder') || '/' || name || '.csv.gz', all_varchar = true);
CREATE MACRO age_group(age) AS CASE WHEN age < 50 THEN '18 to 49' WHEN age < 65 THEN '50 to 64'
    WHEN age < 80 THEN '65 to 79' ELSE '80 or more' END;

CREATE TABLE people AS
SELECT subject_id, gender AS sex, anchor_year::INT - anchor_age::INT AS born,
    row_number() OVER (ORDER BY md5(subject_id)) % 5 AS fold
FROM source('patients');

CREATE TABLE stays AS FROM source('transfers') WHERE careunit IS NOT NULL;
CREATE TABLE labevents AS FROM source('labevents');
CREATE TABLE admissions AS FROM source('admissions');

CREATE TABLE labevents_truth AS
SELECT labevent_id, subject_id, fold, sex, age_group(year(charttime::TIMESTAMP) - born) AS age_group,
    coalesce(CASE WHEN charttime < outtime THEN careunit END, 'in no unit') AS care_unit,
    format('{} ({}, {})', coalesce(label, itemid), fluid, category) AS measurement,
    itemid::INT % 5 AS fold_of_test
FROM labevents
JOIN source('d_labitems') USING (itemid)
JOIN people USING (subject_id)
ASOF LEFT JOIN (
    SELECT subject_id AS whose, intime, max(outtime) AS outtime, min(careunit) AS careunit FROM stays GROUP BY ALL
) ON subject_id = whose AND charttime >= intime;

CREATE TABLE admissions_truth AS
SELECT hadm_id, subject_id, fold, sex, age_group(year(admittime::TIMESTAMP) - born) AS age_group,
    coalesce(first_unit, 'Emergency Department') AS care_unit,
    CASE WHEN admission_type LIKE '%OBSERVATION%' THEN 'observation'
        WHEN admission_type IN ('ELECTIVE', 'SURGICAL SAME DAY ADMISSION') THEN 'planned inpatient'
        ELSE 'unplanned inpatient' END AS patient_class,
    admission_type AS raw_type,
    CASE WHEN admission_type IN ('ELECTIVE', 'SURGICAL SAME DAY ADMISSION') THEN 'planned' ELSE 'unplanned' END AS planned,
    CASE WHEN admission_type LIKE '%OBSERVATION%' THEN 'observation' ELSE 'inpatient' END AS two_classes
FROM admissions
JOIN people USING (subject_id)
LEFT JOIN (
    SELECT hadm_id, first(careunit ORDER BY intime, careunit) AS first_unit FROM stays WHERE eventtype <> 'ED' GROUP BY ALL
) USING (hadm_id);
