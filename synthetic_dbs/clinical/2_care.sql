-- Products that can be ordered from the pharmacy.
CREATE TABLE formulary AS SELECT
    code AS med_code, -- Local code of the product. {PRIMARY KEY}
    replace(label, ' / ', '-') AS med_name, -- Generic name and form.
    if(route = 'oral', 'PO', 'IV/SC') AS usual_route, -- Usual route.
FROM product;

-- Medication orders.
CREATE TABLE med_order AS SELECT
    n AS order_id, -- Identifier of the order. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter, if any. {REFERENCES encounter}
    product AS med_code, -- The product. {REFERENCES formulary}
    time AS order_time, -- Date and time of the order.
    entered AS verified_time, -- When a pharmacist verified the order.
    if(sort = 'mistake', 'retracted', pick(n, 'status', ['completed', 'completed', 'discontinued']))
        AS order_status, -- Status: completed, discontinued or retracted.
    staff_for(n) AS prescriber_id, -- The prescriber. {REFERENCES staff}
FROM drug_order;

-- Actions that can be charted against a dose.
CREATE TABLE mar_action AS SELECT
    code AS action_code, -- Code of the action. {PRIMARY KEY}
    name AS action_name, -- The action in words.
FROM (VALUES
    ('GIV', 'Given'), ('LAT', 'Given late'), ('NEW', 'New bag'), ('REF', 'Refused'), ('HLD', 'Held'),
    ('CAN', 'Cancelled'), ('ERR', 'Charted in error')
) AS actions(code, name);

-- The medication administration record: one row for each action charted against a dose.
CREATE TABLE med_administration AS SELECT
    n AS admin_id, -- Identifier of the row. {PRIMARY KEY}
    order_n AS order_id, -- The order. {REFERENCES med_order}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter, if any. {REFERENCES encounter}
    product AS med_code, -- The product. {REFERENCES formulary}
    CASE outcome
        WHEN 'given' THEN pick(n, 'action', ['GIV', 'GIV', 'GIV', 'GIV', 'LAT', if(route = 'oral', 'GIV', 'NEW')])
        WHEN 'refused' THEN 'REF' WHEN 'held' THEN 'HLD' WHEN 'cancelled' THEN 'CAN' ELSE 'ERR'
    END AS action_code, -- What was charted. {REFERENCES mar_action}
    date_trunc('hour', time) AS scheduled_time, -- When the dose was due.
    time AS action_time, -- Date and time of the action.
    entered AS charted_time, -- When the row was saved.
    staff_for(n) AS nurse_id, -- Who charted it. {REFERENCES staff}
FROM charting JOIN product ON code = product;

-- Components that the laboratory reports.
CREATE TABLE lab_component AS SELECT
    CAST(3000 + n * 37 % 101 AS TEXT) AS component_code, -- Local code of the component. {PRIMARY KEY}
    label AS component_name, -- Name, as shown on reports.
    specimen AS specimen_type, -- Type of specimen.
FROM assay;

-- Laboratory results.
CREATE TABLE lab_result AS SELECT
    n AS result_id, -- Identifier of the result. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter, if any.
    CAST(3000 + assay * 37 % 101 AS TEXT) AS component_code, -- The component. {REFERENCES lab_component}
    time AS collected_time, -- When the specimen was collected.
    entered AS resulted_time, -- When the result was released.
    coalesce(coalesce(comparator, '') || number_text(value), 'HEMOLYZED') AS result_text, -- The result as reported.
    CASE WHEN comparator IS NULL THEN value END AS result_num, -- The result, where it is a plain number.
    nullif(unit, '') AS result_unit, -- Unit of the result and of its range.
    upper_limit AS range_high, -- Upper limit of the reference range.
    if(sort = 'mistake', 'cancelled', if(wrong_value IS NULL, 'final', 'amended'))
        AS result_status, -- Status: final, amended or cancelled.
FROM mixed_result;

-- The diagnosis pick list.
CREATE TABLE diagnosis_term AS SELECT
    term AS dx_term_id, -- Local identifier of the term. {PRIMARY KEY}
    icd_version, -- Revision of the ICD: 9 or 10.
    replace(code, '.', '') AS icd_code, -- ICD code, without its dot.
    title AS dx_name, -- The diagnosis in words.
FROM term WHERE kind = 'diagnosis';

-- Diagnoses recorded by clinicians.
CREATE TABLE diagnosis AS SELECT
    n AS dx_id, -- Identifier of the row. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter, if any. {REFERENCES encounter}
    term AS dx_term_id, -- The diagnosis. {REFERENCES diagnosis_term}
    if(is_real, 'confirmed', 'ruled out') AS certainty, -- Certainty: confirmed or ruled out.
    time AS noted_time, -- When the clinician noted the diagnosis.
    entered AS coded_time, -- When a coder reviewed the row.
FROM coded WHERE kind = 'diagnosis';

-- The procedure pick list.
CREATE TABLE procedure_term AS SELECT
    term AS px_term_id, -- Local identifier of the term. {PRIMARY KEY}
    icd_version, -- Revision of the ICD: 9 or 10.
    replace(code, '.', '') AS icd_code, -- ICD procedure code, without its dot.
    title AS px_name, -- The procedure in words.
FROM term WHERE kind = 'procedure';

-- The log of procedures.
CREATE TABLE procedure_log AS SELECT
    n AS px_id, -- Identifier of the row. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter, if any. {REFERENCES encounter}
    term AS px_term_id, -- The procedure. {REFERENCES procedure_term}
    if(is_real, 'done', 'not done') AS px_status, -- Status: done or not done.
    time AS start_time, -- When the procedure began, or was to begin.
    entered AS coded_time, -- When a coder reviewed the row.
FROM coded WHERE kind = 'procedure';
