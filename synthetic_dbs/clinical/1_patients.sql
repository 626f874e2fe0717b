-- Employees and affiliated clinicians.
CREATE TABLE staff AS SELECT
    n AS staff_id, -- Staff number. {PRIMARY KEY}
    name AS staff_name, -- Name, family name first.
    role AS job_role, -- Job role.
FROM worker;

-- One row for each registered patient.
CREATE TABLE patient AS SELECT
    patient AS pat_id, -- Internal identifier of the patient. {PRIMARY KEY}
    mrn, -- Medical record number, as printed on the wristband.
    family_name AS last_name, -- Family name.
    given_name AS first_name, -- Given name.
    birth_date AS dob, -- Date of birth.
    CASE sex WHEN 'female' THEN 'F' WHEN 'male' THEN 'M' ELSE 'U' END AS sex_code, -- Sex: F, M or U (unknown).
    death AS death_time, -- Date and time of death.
    after(death, n, 'notified', 20 * 1440) AS death_notified_time, -- When registration was told of the death.
FROM person;

-- Addresses and telephone numbers of patients.
CREATE TABLE patient_contact AS SELECT
    patient AS pat_id, -- The patient. {PRIMARY KEY REFERENCES patient}
    address AS street_address, -- Home address.
    phone AS home_phone, -- Telephone number.
FROM person;

-- Periods during which a patient was on the hospital's care panel.
CREATE TABLE panel_enrollment AS SELECT
    n AS enrollment_id, -- Identifier of the period. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    first_day AS panel_start, -- First day on the panel.
    last_day AS panel_end, -- Last day on the panel.
FROM period;

-- Admissions, emergency visits and clinic visits.
CREATE TABLE encounter AS SELECT
    n AS enc_id, -- Identifier of the encounter. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    CASE kind WHEN 'hospital' THEN 'IP' WHEN 'emergency' THEN 'ED' ELSE 'OP' END AS enc_class, -- Class: IP, ED or OP.
    stay AS inpatient_enc_id, -- The inpatient encounter under which this one is filed.
    CASE WHEN NOT is_real THEN 'cancelled' WHEN end_time IS NULL THEN 'in progress' ELSE 'finished' END
        AS enc_status, -- Status: in progress, finished or cancelled.
    start_time - to_minutes(draw(n, 'registered', 2880)) AS registered_time, -- When the encounter was created.
    start_time AS arrival_time, -- Date and time of arrival, or of the booking.
    end_time AS departure_time, -- Date and time of departure.
    staff_for(n) AS attending_id, -- The responsible clinician. {REFERENCES staff}
FROM booking;

-- Nursing units.
CREATE TABLE care_unit AS SELECT
    n AS unit_id, -- Identifier of the unit. {PRIMARY KEY}
    name AS unit_name, -- Name of the unit.
    level AS care_level, -- Level of care: intensive, intermediate or general.
FROM ward;

-- Time spent by an inpatient on one unit.
CREATE TABLE unit_stay AS SELECT
    n AS unit_stay_id, -- Identifier of the stay. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter. {REFERENCES encounter}
    ward AS unit_id, -- The unit. {REFERENCES care_unit}
    start_time AS in_time, -- Date and time of arrival on the unit.
    end_time AS out_time, -- Date and time of leaving the unit.
FROM placement;

-- Notes written by clinicians.
CREATE TABLE clinical_note AS SELECT
    n AS note_id, -- Identifier of the note. {PRIMARY KEY}
    patient AS pat_id, -- The patient. {REFERENCES patient}
    stay AS inpatient_enc_id, -- The inpatient encounter. {REFERENCES encounter}
    time AS signed_time, -- Date and time of signing.
    staff_for(n) AS author_id, -- The author. {REFERENCES staff}
    text AS note_text, -- The note, as free text.
FROM note;

CREATE TEMP TABLE filler_links AS
SELECT row_number() OVER (ORDER BY hash(n), n) AS i, n AS link, start_time AS time, FROM booking QUALIFY i <= 24;
