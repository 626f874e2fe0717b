-- The other four products, from cohort_index, met(patient_id, criterion_id, met), arms(arm) and steps(step, criterion_id).
CREATE TABLE criterion_flags AS
SELECT *, CASE WHEN criterion_id LIKE 'I%' THEN met IS TRUE ELSE met IS NOT TRUE END AS passed FROM met;

CREATE TABLE fell AS
SELECT patient_id, arm, min(step) FILTER (NOT passed) AS step
FROM cohort_index JOIN criterion_flags USING (patient_id) JOIN steps USING (criterion_id)
GROUP BY ALL;

CREATE TABLE eligibility AS
SELECT patient_id, arm, step IS NULL AS eligible, criterion_id AS first_failed FROM fell LEFT JOIN steps USING (step);

CREATE TABLE criterion_counts AS
SELECT criterion_id, arm, count(*) FILTER (met) AS n_met, count(patient_id) FILTER (met IS NULL) AS n_unknown,
    count(*) FILTER (passed) AS n_passed
FROM steps CROSS JOIN arms LEFT JOIN (FROM cohort_index JOIN criterion_flags USING (patient_id)) USING (criterion_id, arm)
GROUP BY ALL;

CREATE TABLE attrition AS
SELECT s.step, s.criterion_id, arm, count(patient_id) FILTER (f.step IS NULL OR f.step > s.step) AS n_remaining,
    count(*) FILTER (f.step = s.step) AS n_removed
FROM (SELECT 0 AS step, NULL AS criterion_id UNION ALL FROM steps) s CROSS JOIN arms LEFT JOIN fell f USING (arm)
GROUP BY ALL;
