-- EHR. Patient registrations.
CREATE TABLE ehr_patient AS SELECT
    number_in('EHR', n, is_duplicate) AS mrn, -- Medical record number. {PRIMARY KEY}
    family_name, -- Family name.
    given_name, -- Given name.
    address AS home_address, -- Home address.
    birth_date, -- Date of birth.
FROM identity;

-- EHR. Admissions and visits.
CREATE TABLE ehr_encounter AS SELECT
    b.n AS encounter_no, -- Encounter number. {PRIMARY KEY}
    filed_under('EHR', p.n, start_time) AS mrn, -- Medical record number.
    stay AS admission_no, -- Encounter number of the admission under which this is filed.
    CASE kind WHEN 'hospital' THEN 'IMP' WHEN 'emergency' THEN 'EMER' ELSE 'AMB' END
        AS class_code, -- Class: IMP, EMER or AMB.
    start_time AS period_start, -- Start of the encounter.
    end_time AS period_end, -- End of the encounter.
    CASE WHEN NOT is_real THEN start_time END AS voided_at, -- When the row was voided.
FROM booking b JOIN person p USING (patient) WHERE NOT is_legacy(admitted, start_time);

-- EHR. The medication catalog.
CREATE TABLE ehr_medication AS SELECT
    code AS medication_no, -- Number of the product. {PRIMARY KEY}
    lower(label) AS display_name, -- Generic name and form.
FROM product;

-- EHR. Medication orders.
CREATE TABLE ehr_med_request AS SELECT
    o.n AS request_no, -- Order number. {PRIMARY KEY}
    filed_under('EHR', p.n, time) AS mrn, -- Medical record number.
    stay AS admission_no, -- Encounter number of the admission, if any.
    product AS medication_no, -- Number of the product.
    time AS authored_at, -- Date and time of the order.
    entered AS recorded_at, -- When the row was saved.
    CASE WHEN sort = 'mistake' THEN entered END AS voided_at, -- When the row was voided.
FROM drug_order o JOIN person p USING (patient) WHERE NOT is_legacy(admitted, time);

-- A dose that was struck out was first charted as given, and one in ten was first charted at the wrong time.
CREATE TEMP TABLE dose_version AS
WITH marked AS (SELECT *, outcome = 'mistake' OR draw(n, 'edited', 10) = 0 AS is_edited, FROM charting)
SELECT *, if(is_edited, 2, 1) AS version, FROM marked
UNION ALL
SELECT * REPLACE (
    'given' AS outcome, time - to_minutes(10 + draw(n, 'slip', 110)) AS time, entered - INTERVAL 4 MINUTE AS entered,
    coalesce(admitted, time) AS admitted
), 1,
FROM marked WHERE is_edited;

-- EHR. Medication administrations, with one row for each version.
CREATE TABLE ehr_med_admin AS SELECT
    d.n AS admin_no, -- Number of the administration.
    version AS version_no, -- Version, from 1.
    order_n AS request_no, -- Order number.
    filed_under('EHR', p.n, time) AS mrn, -- Medical record number.
    stay AS admission_no, -- Encounter number of the admission, if any.
    product AS medication_no, -- Number of the product.
    CASE outcome WHEN 'given' THEN 'completed' WHEN 'mistake' THEN 'entered-in-error' WHEN 'held' THEN 'on-hold'
        ELSE 'not-done' END AS status, -- Status: completed, on-hold, not-done or entered-in-error.
    time AS effective_at, -- Date and time of the administration.
    entered AS recorded_at, -- When this version was saved.
FROM dose_version d JOIN person p USING (patient) WHERE NOT is_legacy(admitted, time);

-- EHR. Diagnoses.
CREATE TABLE ehr_condition AS SELECT
    c.n AS condition_no, -- Number of the row. {PRIMARY KEY}
    filed_under('EHR', p.n, time) AS mrn, -- Medical record number.
    stay AS admission_no, -- Encounter number of the admission, if any.
    code AS icd10_code, -- ICD-10-CM code.
    title AS display_name, -- The code in words.
    time AS asserted_at, -- When the diagnosis was made.
    entered AS recorded_at, -- When the row was saved.
    CASE WHEN NOT is_real THEN entered END AS voided_at, -- When the row was voided.
FROM coded c JOIN person p USING (patient) WHERE kind = 'diagnosis' AND NOT is_legacy(admitted, time);

-- EHR. Procedures.
CREATE TABLE ehr_procedure AS SELECT
    c.n AS procedure_no, -- Number of the row. {PRIMARY KEY}
    filed_under('EHR', p.n, time) AS mrn, -- Medical record number.
    stay AS admission_no, -- Encounter number of the admission, if any.
    code AS pcs_code, -- ICD-10-PCS code.
    title AS display_name, -- The code in words.
    time AS performed_at, -- Date and time of the procedure.
    entered AS recorded_at, -- When the row was saved.
    CASE WHEN NOT is_real THEN entered END AS voided_at, -- When the row was voided.
FROM coded c JOIN person p USING (patient) WHERE kind = 'procedure' AND NOT is_legacy(admitted, time);

-- EHR. Clinical documents, with those carried over from the legacy system.
CREATE TABLE ehr_document AS SELECT
    d.n AS document_no, -- Number of the document. {PRIMARY KEY}
    filed_under('EHR', p.n, time) AS mrn, -- Medical record number.
    time AS signed_at, -- Date and time of signing.
    text AS body, -- The document, as free text.
FROM note d JOIN person p USING (patient);
