-- The skills quote `mnemonic` and codes made from `n`. A test of another specimen only looks like its `test`.
CREATE TEMP TABLE assay AS FROM (VALUES
    (1, 'ALB', 'Albumin', 'blood', 'albumin', 'g/dL', 'g/L', 10),
    (2, 'CREA', 'Creatinine', 'blood', 'creatinine', 'mg/dL', 'umol/L', 88.4),
    (3, 'K', 'Potassium', 'blood', 'potassium', 'mEq/L', 'mmol/L', 1),
    (4, 'SOD', 'Sodium', 'blood', 'sodium', 'mEq/L', 'mmol/L', 1),
    (5, 'GLU', 'Glucose', 'blood', 'glucose', 'mmol/L', 'mg/dL', 18.016),
    (6, 'A1C', 'Hemoglobin A1c', 'blood', 'HbA1c', '%', '%', 1),
    (7, 'LACT', 'Lactate', 'blood', 'lactate', 'mmol/L', 'mg/dL', 9.008),
    (8, 'ALT', 'Alanine aminotransferase', 'blood', 'ALT', 'U/L', 'IU/L', 1),
    (9, 'AST', 'Aspartate aminotransferase', 'blood', 'AST', 'U/L', 'IU/L', 1),
    (10, 'TBIL', 'Bilirubin, total', 'blood', 'total bilirubin', 'mg/dL', 'umol/L', 17.1),
    (11, 'HGB', 'Hemoglobin', 'blood', 'hemoglobin', 'g/dL', 'g/L', 10),
    (12, 'PLT', 'Platelets', 'blood', 'platelets', '10^9/L', '/mm3', 1000),
    (13, 'WBC', 'White cells', 'blood', 'white cells', '10^9/L', 'K/uL', 1),
    (14, 'INR', 'INR', 'blood', 'INR', '', '', 1),
    (15, 'CRP', 'C-reactive protein', 'blood', 'CRP', 'mg/L', 'mg/dL', 0.1),
    (16, 'UGLU', 'Glucose', 'urine', 'glucose', 'mmol/L', 'mg/dL', 18.016),
    (17, 'UCREA', 'Creatinine', 'urine', 'creatinine', 'mg/dL', 'umol/L', 88.4),
    (18, 'UK', 'Potassium', 'urine', 'potassium', 'mEq/L', 'mmol/L', 1),
    (19, 'USOD', 'Sodium', 'urine', 'sodium', 'mEq/L', 'mmol/L', 1),
    (20, 'FWBC', 'White cells', 'body fluid', 'white cells', '10^9/L', 'K/uL', 1),
    (21, 'FALB', 'Albumin', 'body fluid', 'albumin', 'g/dL', 'g/L', 10)
) AS assays(n, mnemonic, label, specimen, test, unit, other_unit, factor);

-- `sort` is real, look-alike, or mistake: filed for the wrong patient and withdrawn. `wrong_value` is what a result
-- showed before it was corrected, and is null for most.
CREATE TEMP TABLE result AS
WITH real AS (
    SELECT result_id AS id, r.patient, stay, time, test, value, comparator, r.unit, upper_limit,
        coalesce(a.n, error('No local code for the test ' || test)) AS assay,
    FROM fact_results r
    LEFT JOIN (FROM assay WHERE specimen = 'blood') a USING (test, unit)
    LEFT JOIN visit ON encounter = r.admission
), every AS (
    SELECT *, 'real' AS sort, FROM real
    UNION ALL
    SELECT real.* REPLACE (a.n AS assay, round(value * pick(id, 'fluid', [0.3, 0.5, 4]), 1) AS value), 'look-alike',
    FROM real JOIN assay a ON a.test = real.test AND specimen <> 'blood'
    WHERE draw(id, 'look-alike', 8) = 0
    UNION ALL
    SELECT * REPLACE (time - INTERVAL 7 MINUTE AS time, value * pick(id, 'stray', [0.5, 2]) AS value), 'mistake',
    FROM real WHERE draw(id, 'mistake', 20) = 0
)
SELECT *, after(time, n, 'entered', 300) AS entered,
    CASE WHEN sort = 'real' AND draw(n, 'corrected', 12) = 0 THEN value * pick(n, 'slip', [0.5, 2]) END AS wrong_value,
FROM (SELECT row_number() OVER (ORDER BY time, id, sort) AS n, * FROM every);

-- The same results, a third of them in the test's other unit.
CREATE TEMP TABLE mixed_result AS
SELECT r.* REPLACE (
    if(is_other, other_unit, r.unit) AS unit,
    round(value * if(is_other, factor, 1), 10) AS value,
    round(wrong_value * if(is_other, factor, 1), 10) AS wrong_value,
    round(upper_limit * if(is_other, factor, 1), 10) AS upper_limit
),
FROM (SELECT *, draw(n, 'unit', 3) = 0 AS is_other FROM result) r JOIN assay a ON a.n = r.assay;
