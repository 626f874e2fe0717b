-- Critical care system. Units that chart in it.
CREATE TABLE icu_unit AS SELECT
    n AS unit_no, -- Number of the unit. {PRIMARY KEY}
    name AS unit_name, -- Name of the unit.
FROM ward WHERE level <> 'general';

-- Critical care system. Stays on a unit.
CREATE TABLE icu_episode AS SELECT
    s.n AS episode_no, -- Number of the stay. {PRIMARY KEY}
    filed_under('ICU', p.n, start_time) AS icu_patient_no, -- Number of the patient in this system.
    stay AS hospital_visit_no, -- Number of the hospital admission.
    ward AS unit_no, -- Number of the unit.
    start_time AS unit_in, -- Date and time of arrival.
    end_time AS unit_out, -- Date and time of leaving.
FROM placement s JOIN person p USING (patient) WHERE ward IN (SELECT unit_no FROM icu_unit);

CREATE TEMP MACRO is_first_lab(time) AS time < TIMESTAMP '2016-01-01';

-- First laboratory system. The test file.
CREATE TABLE lis1_test AS SELECT
    mnemonic AS test_code, -- Mnemonic of the test.
    upper(label) AS test_desc, -- Name of the test.
    upper(specimen) AS spec_type, -- Type of specimen.
    nullif(unit, '') AS units, -- Unit in which the test is reported.
FROM assay;

-- First laboratory system. Results.
CREATE TABLE lis1_result AS SELECT
    r.n * 2 + is_replaced AS line_no, -- Line number.
    filed_under('LAB', p.n, time) AS lab_patient_no, -- Number of the patient in the laboratory.
    stay AS visit_no, -- Number of the hospital admission, if any.
    mnemonic AS test_code, -- Mnemonic of the test.
    time AS drawn_at, -- When the specimen was drawn.
    entered AS reported_at, -- When the result was reported.
    coalesce(coalesce(comparator, '') || number_text(if(is_replaced = 1, wrong_value, value)), 'QNS')
        AS result, -- The result as reported.
    upper_limit AS normal_high, -- Upper limit of the normal range.
    CASE WHEN is_replaced = 1 THEN 'S' WHEN sort = 'mistake' THEN 'V' ELSE 'A' END
        AS line_status, -- Status: A (active), S (superseded) or V (void).
FROM result r JOIN person p USING (patient) JOIN assay a ON a.n = assay, (VALUES (0), (1)) AS lines(is_replaced)
WHERE is_first_lab(time) AND (is_replaced = 0 OR wrong_value IS NOT NULL);

-- Second laboratory system. The test catalog.
CREATE TABLE lis2_test AS SELECT
    'L' || (500 + n * 53 % 211) AS test_code, -- Code of the test. {PRIMARY KEY}
    label AS test_name, -- Name of the test.
    specimen AS specimen_type, -- Type of specimen.
FROM assay;

-- Second laboratory system. Results, with one row for each version.
CREATE TABLE lis2_result AS SELECT
    r.n AS result_no, -- Number of the result.
    version AS version_no, -- Version, from 1.
    filed_under('LAB', p.n, time) AS lab_patient_no, -- Number of the patient in the laboratory.
    stay AS visit_no, -- Number of the hospital admission, if any.
    'L' || (500 + assay * 53 % 211) AS test_code, -- Code of the test.
    time AS collected_at, -- When the specimen was collected.
    entered + to_hours(version - 1) AS issued_at, -- When this version was issued.
    comparator AS operator, -- < or > for a result outside the measuring range.
    if(version = 1, coalesce(wrong_value, value), value) AS numeric_value, -- The number.
    nullif(unit, '') AS units, -- Unit of the number and of the range.
    upper_limit AS reference_high, -- Upper limit of the reference range.
    CASE WHEN version = 1 THEN 'F' WHEN sort = 'mistake' THEN 'W' ELSE 'C' END
        AS result_status, -- Status: F (final), C (corrected) or W (wrong patient).
FROM mixed_result r JOIN person p USING (patient), (VALUES (1), (2)) AS versions(version)
WHERE NOT is_first_lab(time) AND (version = 1 OR sort = 'mistake' OR wrong_value IS NOT NULL);
