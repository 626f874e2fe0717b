-- Legacy system. Patient registrations.
CREATE TABLE legacy_patient AS SELECT
    number_in('LEGACY', n, is_duplicate) AS unit_no, -- Unit number of the patient.
    upper(family_name || ',' || given_name) AS pt_name, -- Name.
    address AS pt_address, -- Home address.
    year(birth_date) AS birth_yr, -- Year of birth.
FROM identity;

-- Legacy system. Admissions and visits.
CREATE TABLE legacy_visit AS SELECT
    b.n AS visit_no, -- Visit number.
    filed_under('LEGACY', p.n, start_time) AS unit_no, -- Unit number of the patient.
    stay AS adm_no, -- Visit number of the admission under which this is filed.
    CASE kind WHEN 'hospital' THEN 'I' WHEN 'emergency' THEN 'E' ELSE 'O' END AS pt_type, -- Patient type: I, E or O.
    CAST(start_time AS DATE) AS in_date, -- Date of arrival.
    CAST(start_time AS TIME) AS in_time, -- Time of day of arrival.
    CAST(end_time AS DATE) AS out_date, -- Date of departure.
    CAST(end_time AS TIME) AS out_time, -- Time of day of departure.
    if(is_real, 'N', 'Y') AS void_flag, -- Voided: Y or N.
FROM booking b JOIN person p USING (patient) WHERE is_legacy(admitted, start_time);

-- Legacy system. The drug file.
CREATE TABLE legacy_drug AS SELECT
    'D' || code_for('legacy ' || code) AS drug_no, -- Number of the drug.
    replace(label, ' / ', '/') AS drug_desc, -- Generic name and form.
FROM product;

-- Legacy system. Pharmacy orders.
CREATE TABLE legacy_rx AS SELECT
    o.n AS rx_no, -- Order number.
    filed_under('LEGACY', p.n, time) AS unit_no, -- Unit number of the patient.
    stay AS adm_no, -- Visit number of the admission, if any.
    'D' || code_for('legacy ' || product) AS drug_no, -- Number of the drug.
    CAST(time AS DATE) AS rx_date, -- Date of the order.
    CAST(time AS TIME) AS rx_time, -- Time of day of the order.
    entered AS keyed_at, -- When the order was keyed in.
    if(sort = 'mistake', 'Y', 'N') AS void_flag, -- Voided: Y or N.
FROM drug_order o JOIN person p USING (patient) WHERE is_legacy(admitted, time);

-- Legacy system. The medication administration record.
CREATE TABLE legacy_mar AS SELECT
    c.n AS mar_no, -- Line number.
    order_n AS rx_no, -- Order number.
    filed_under('LEGACY', p.n, time) AS unit_no, -- Unit number of the patient.
    stay AS adm_no, -- Visit number of the admission, if any.
    'D' || code_for('legacy ' || product) AS drug_no, -- Number of the drug.
    CAST(time AS DATE) AS dose_date, -- Date of the dose.
    CAST(time AS TIME) AS dose_time, -- Time of day of the dose.
    CASE outcome WHEN 'refused' THEN 'R' WHEN 'held' THEN 'H' WHEN 'cancelled' THEN 'C' END
        AS omit_reason, -- Reason for omission: R (refused), H (held) or C (cancelled).
    entered AS keyed_at, -- When the line was keyed in.
    if(outcome = 'mistake', 'Y', 'N') AS void_flag, -- Voided: Y or N.
FROM charting c JOIN person p USING (patient) WHERE is_legacy(admitted, time);

-- Legacy system. Diagnoses and procedures.
CREATE TABLE legacy_abstract AS SELECT
    c.n AS line_no, -- Line number.
    filed_under('LEGACY', p.n, time) AS unit_no, -- Unit number of the patient.
    stay AS adm_no, -- Visit number of the admission, if any.
    if(kind = 'diagnosis', 'D', 'P') AS line_type, -- Type of line: D (diagnosis) or P (procedure).
    if(icd_version = 9, '9', '0') AS icd_ind, -- ICD indicator: 9 for ICD-9, 0 for ICD-10.
    replace(code, '.', '') AS icd_code, -- ICD code, without its dot.
    upper(title) AS icd_desc, -- The code in words.
    CAST(time AS DATE) AS event_date, -- Date of the diagnosis or procedure.
    CAST(time AS TIME) AS event_time, -- Its time of day.
    entered AS keyed_at, -- When the line was keyed in.
    if(is_real, 'N', 'Y') AS void_flag, -- Voided: Y or N.
FROM coded c JOIN person p USING (patient) WHERE is_legacy(admitted, time);
