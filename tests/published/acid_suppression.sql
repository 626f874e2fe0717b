-- The ICU protocol on MIMIC-IV, written from the document and the data model without sight of the product.
CREATE TABLE arms AS FROM (VALUES ('PPI strategy'), ('H2RA strategy')) t(arm);
CREATE TABLE steps AS FROM (VALUES (1, 'I1'), (2, 'I2'), (3, 'I3'), (4, 'I4'), (5, 'E1'), (6, 'E2')) t(step, criterion_id);

-- Decision: the arms are doses given, by any route. The document keeps orders for a sensitivity analysis.
CREATE TABLE doses AS
WITH given AS (
    SELECT subject_id, charttime AS t, lower(medication) AS name FROM emar
    WHERE event_txt IN ('Administered', 'Delayed Administered', 'Partial Administered', 'Administered Bolus from IV Drip',
        'Administered in Other Location', 'Started', 'Delayed Started', 'Started in Other Location', 'Restarted',
        'Applied', 'Applied in Other Location', 'Removed Existing / Applied New')
    UNION ALL
    SELECT subject_id, starttime, lower(label) FROM inputevents JOIN d_items USING (itemid)
)
SELECT subject_id, t, CASE
    WHEN regexp_matches(name, '\b(ome|esome|panto|lanso|dexlanso|rabe)prazole\b') THEN 'PPI strategy'
    WHEN regexp_matches(name, '\b(famo|rani|cime|niza)tidine\b') THEN 'H2RA strategy' END AS arm
FROM given
WHERE arm IS NOT NULL AND NOT regexp_matches(name, '\b(flush|lock|dwell|ophth|cream|ointment|crrt)\b');

CREATE TABLE stays AS
SELECT subject_id, hadm_id, intime, outtime, dischtime, intime + INTERVAL 24 HOUR AS zero,
    anchor_age + year(zero) - anchor_year AS age,
    died_at, dod, coalesce(died_at <= zero, dod < zero::DATE, false) AS is_dead
FROM icustays i JOIN patients USING (subject_id) JOIN admissions USING (subject_id, hadm_id)
JOIN (SELECT subject_id, min(deathtime) AS died_at FROM admissions GROUP BY ALL) USING (subject_id)
QUALIFY row_number() OVER (PARTITION BY subject_id ORDER BY intime) = 1;

CREATE TABLE exposed AS
SELECT subject_id, min(arm) AS arm, count(DISTINCT arm) AS classes
FROM stays JOIN doses USING (subject_id) WHERE t BETWEEN intime AND zero GROUP BY ALL;

CREATE TABLE base AS FROM stays JOIN exposed USING (subject_id) WHERE classes = 1 AND NOT is_dead;
CREATE TABLE cohort_index AS SELECT subject_id::TEXT AS patient_id, arm, zero AS index_time FROM base;

-- Decisions: ventilation is invasive, and counts if it runs at any moment of the first day, whenever it began.
-- Any one result of that day, ends included, shows coagulopathy; with no result the test is unknown.
CREATE TABLE met AS
FROM (
    SELECT subject_id::TEXT AS patient_id,
        age >= 18 AS I1,
        NOT EXISTS (FROM icustays i WHERE i.subject_id = b.subject_id AND i.intime < b.intime) AS I2,
        NOT is_dead AND EXISTS (FROM icustays i WHERE i.subject_id = b.subject_id AND zero BETWEEN i.intime AND i.outtime) AS I3,
        EXISTS (FROM procedureevents p WHERE p.subject_id = b.subject_id AND itemid = 225792 AND starttime <= zero AND endtime >= intime)
        OR (SELECT min(valuenum) < 50 FROM labevents l WHERE l.subject_id = b.subject_id AND itemid = 51265 AND charttime BETWEEN intime AND zero)
        OR (SELECT max(valuenum) > 1.5 FROM labevents l WHERE l.subject_id = b.subject_id AND itemid = 51237 AND charttime BETWEEN intime AND zero) AS I4,
        classes = 2 AS E1,
        classes = 0 AS E2
    FROM base b
) UNPIVOT INCLUDE NULLS (met FOR criterion_id IN (I1, I2, I3, I4, E1, E2));

-- Decisions, for want of the codebook: bleeding is an upper gastrointestinal bleeding code on the index admission, with
-- red cells given on the unit or a haemoglobin 2 g/dL below one at most 24 hours earlier, all after time zero. The
-- first of those dates it.
-- Changed after the comparison: days were elapsed time, an open choice, and are now the product's difference of dates.
-- Corrected: ICU discharge was the first stay's end, which is before time zero for a patient who left and came back.
CREATE TABLE follow_up AS
WITH haemoglobin AS (
    SELECT subject_id, charttime AS t, valuenum FROM labevents JOIN base USING (subject_id) WHERE itemid = 51222 AND charttime > zero
), signs AS (
    SELECT subject_id, starttime AS t FROM inputevents WHERE itemid = 225168
    UNION ALL
    SELECT subject_id, b.t FROM haemoglobin a JOIN haemoglobin b USING (subject_id)
    WHERE b.t > a.t AND b.t <= a.t + INTERVAL 24 HOUR AND round(a.valuenum - b.valuenum, 9) >= 2
), coded AS (
    SELECT hadm_id FROM diagnoses_icd WHERE regexp_matches(icd_code, CASE icd_version
        WHEN 9 THEN '^(53[1-4][0246]|578|4560|45620|5307|53082)'
        ELSE '^(K2[5-8][0246]|K92[012]|I8501|I8511|K226)' END)
), ends AS (
    SELECT subject_id, zero, least(
            (SELECT max(i.outtime) FROM icustays i WHERE i.subject_id = b.subject_id AND zero BETWEEN i.intime AND i.outtime),
            dischtime, coalesce(died_at, dod + TIME '23:59:59'), zero::DATE + 14 + TIME '23:59:59') AS stop,
        (SELECT min(t) FROM signs s WHERE s.subject_id = b.subject_id AND t > zero AND b.hadm_id IN (FROM coded)) AS bled
    FROM base b
)
SELECT subject_id::TEXT AS patient_id, least(bled, stop)::DATE - zero::DATE AS days, coalesce(bled <= stop, false) AS event
FROM ends;
