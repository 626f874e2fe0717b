-- Diagnoses and procedures. One that is not real was ruled out, or planned and never done.
CREATE TEMP TABLE coded AS
WITH real AS (
    SELECT c.* EXCLUDE (admission) REPLACE (CAST(time AS TIMESTAMP) AS time), stay, admitted,
    FROM (
        SELECT 'diagnosis' AS kind, diagnosis_id AS id, patient, admission, time, system, code, title, FROM fact_diagnoses
        UNION ALL
        SELECT 'procedure', procedure_id, patient, admission, time, system, code, title, FROM fact_procedures
    ) c LEFT JOIN visit ON encounter = c.admission
), every AS (
    SELECT *, true AS is_real, FROM real
    UNION ALL
    SELECT * REPLACE (lead(code) OVER others AS code, lead(title) OVER others AS title), false, FROM real
    WINDOW others AS (PARTITION BY system ORDER BY hash(id), id)
    QUALIFY lead(code) OVER others IS NOT NULL AND draw(id, 'unreal', 5) = 0
)
SELECT *, after(time, n, 'entered', 5 * 1440) AS entered, code_for(system || code) AS term,
    if(system LIKE 'ICD9%', 9, 10) AS icd_version,
FROM (SELECT row_number() OVER (ORDER BY time, kind, id, is_real) AS n, * FROM every);

CREATE TEMP TABLE term AS
SELECT term, kind, system, icd_version, code, min(title) AS title, FROM coded GROUP BY ALL;
