-- One row for each person.
CREATE TABLE patients AS SELECT
    patient AS patient_id, -- Identifier of the patient. {PRIMARY KEY}
    mrn, -- Medical record number.
    given_name, -- Given name.
    family_name, -- Family name.
    birth_date, -- Date of birth.
    sex, -- Sex: female or male.
    death AS died_at, -- Date and time of death.
FROM person;

-- Periods during which a patient was registered with the hospital.
CREATE TABLE registrations AS SELECT
    n AS registration_id, -- Identifier of the period. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    first_day AS registered_from, -- First day of the period.
    last_day AS registered_until, -- Last day of the period.
FROM period;

-- Inpatient stays.
CREATE TABLE admissions AS SELECT
    n AS admission_id, -- Identifier of the admission. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    start_time AS admitted_at, -- Date and time of admission.
    end_time AS discharged_at, -- Date and time of discharge.
FROM visit WHERE kind = 'hospital';

-- Intensive care stays, emergency visits and clinic visits.
CREATE TABLE visits AS SELECT
    n AS visit_id, -- Identifier of the visit. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which it began. {REFERENCES admissions}
    kind AS visit_type, -- Type of visit: icu, emergency or outpatient.
    start_time AS started_at, -- Date and time of arrival.
    end_time AS ended_at, -- Date and time of departure.
FROM visit WHERE kind <> 'hospital';

-- Orders for drugs.
CREATE TABLE medication_orders AS SELECT
    n AS order_id, -- Identifier of the order. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which it was written. {REFERENCES admissions}
    drug AS drug_name, -- Generic name of the drug.
    time AS ordered_at, -- Date and time of the order.
FROM drug_order JOIN product ON code = product WHERE sort = 'real';

-- Doses of drugs.
CREATE TABLE medication_doses AS SELECT
    n AS dose_id, -- Identifier of the dose. {PRIMARY KEY}
    order_n AS order_id, -- The order for the dose. {REFERENCES medication_orders}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which it was given. {REFERENCES admissions}
    drug AS drug_name, -- Generic name of the drug.
    time AS given_at, -- Date and time of the dose.
FROM charting JOIN product ON code = product WHERE outcome = 'given' AND NOT is_flush;

-- Diagnoses.
CREATE TABLE diagnoses AS SELECT
    n AS diagnosis_id, -- Identifier of the diagnosis. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which it was made. {REFERENCES admissions}
    system AS code_system, -- Classification: ICD9CM or ICD10CM.
    code, -- Code in that classification.
    title AS description, -- The diagnosis in words.
    time AS diagnosed_at, -- Date and time of the diagnosis.
FROM coded WHERE kind = 'diagnosis' AND is_real;

-- Procedures.
CREATE TABLE procedures AS SELECT
    n AS procedure_id, -- Identifier of the procedure. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which it was done. {REFERENCES admissions}
    system AS code_system, -- Classification: ICD9Proc or ICD10PCS.
    code, -- Code in that classification.
    title AS description, -- The procedure in words.
    time AS performed_at, -- Date and time of the procedure.
FROM coded WHERE kind = 'procedure' AND is_real;

-- Laboratory results.
CREATE TABLE lab_results AS SELECT
    r.n AS result_id, -- Identifier of the result. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission during which the sample was taken. {REFERENCES admissions}
    mnemonic AS test_code, -- Short code of the test.
    label AS test_name, -- Name of the test.
    time AS collected_at, -- Date and time at which the sample was taken.
    comparator, -- < or > when the result is outside the range of the assay.
    value, -- The number.
    nullif(r.unit, '') AS unit, -- Unit of the number and of the limit.
    upper_limit, -- Upper limit of the reference range.
FROM result r JOIN assay a ON a.n = r.assay WHERE sort = 'real';

-- Notes written by clinicians.
CREATE TABLE notes AS SELECT
    n AS note_id, -- Identifier of the note. {PRIMARY KEY}
    patient AS patient_id, -- The patient. {REFERENCES patients}
    stay AS admission_id, -- The admission that it is about. {REFERENCES admissions}
    time AS written_at, -- Date and time of writing.
    text AS note_text, -- The note, as free text.
FROM note;
