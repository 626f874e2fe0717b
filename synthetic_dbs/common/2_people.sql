-- The common scripts add to the facts what every hospital may draw on: serial numbers (n), identities, and rows that
-- resemble facts but are none. `stay` is always the serial number of a hospital admission.
CREATE TEMP TABLE person AS SELECT
    patient, n, birth_date, sex, CAST(death AS TIMESTAMP) AS death,
    pick(n, 'given', ['Alpha', 'Bravo', 'Delta', 'Echo', 'Kilo', 'Lima', 'Sierra', 'Tango']) AS given_name,
    pick(n, 'family', ['Testcase', 'Mockford', 'Sampleton', 'Fakeley', 'Dummyson']) || '-' || n AS family_name,
    'SYN' || padded(n, 7) AS mrn,
    '555-01' || padded(draw(n, 'phone', 100), 2) AS phone,
    n || ' Imaginary Road, Nowhere' AS address,
FROM (SELECT *, row_number() OVER (ORDER BY hash(patient), patient) AS n FROM fact_patients);

CREATE TEMP TABLE visit AS
WITH numbered AS (SELECT *, row_number() OVER (ORDER BY start_time, encounter) AS n FROM fact_encounters)
SELECT v.encounter, v.n, v.patient, v.kind, a.n AS stay, a.start_time AS admitted,
    CAST(v.start_time AS TIMESTAMP) AS start_time, CAST(v.end_time AS TIMESTAMP) AS end_time,
FROM numbered v
LEFT JOIN numbered a ON a.encounter = CASE v.kind WHEN 'hospital' THEN v.encounter ELSE v.admission END;

CREATE TEMP TABLE period AS
SELECT row_number() OVER (ORDER BY first_day, patient, last_day) AS n, patient, first_day, last_day,
FROM fact_observation;

CREATE TEMP TABLE note AS SELECT
    v.n, patient, v.stay, after(v.start_time, v.n, 'note', 300) AS time,
    'SYNTHETIC NOTE. ' || given_name || ' ' || family_name || ', MRN ' || mrn || ', phone ' || phone || '. '
        || pick(v.n, 'text', ['Comfortable at rest.', 'Plan discussed with family.', 'Home medicines reviewed.']) AS text,
FROM visit v JOIN person USING (patient)
WHERE v.kind = 'hospital';

CREATE TEMP TABLE worker AS SELECT
    CAST(n AS INTEGER) AS n,
    'Placeholder, Staff ' || n AS name,
    pick(n, 'role', ['nurse', 'physician', 'pharmacist', 'technician', 'clerk']) AS role,
FROM range(1, 41) AS numbers(n);
