-- One person in eight was registered twice, and about half of their days are filed under the duplicate. The systems'
-- numbers overlap, so that a number means nothing without its system.
CREATE TEMP MACRO is_twice(n) AS draw(n, 'twice', 8) = 0;
CREATE TEMP MACRO on_duplicate(n, time) AS is_twice(n) AND draw(n || CAST(time AS DATE), 'which', 2) = 0;
CREATE TEMP MACRO number_in(system, n, is_duplicate) AS CAST(
    100000 + 2 * n + CAST(is_duplicate AS INTEGER)
    + CASE system WHEN 'LEGACY' THEN 0 WHEN 'EHR' THEN 14 WHEN 'LAB' THEN 26 WHEN 'ICU' THEN 58 END AS TEXT);
CREATE TEMP MACRO filed_under(system, n, time) AS number_in(system, n, on_duplicate(n, time));

-- An admission stays in the system in which it began.
CREATE TEMP MACRO is_legacy(admitted, time) AS coalesce(admitted, time) < TIMESTAMP '2017-04-01';

CREATE TEMP TABLE identity AS
SELECT *, false AS is_duplicate, patient AS enterprise_id, FROM person
UNION ALL
SELECT *, true, (SELECT max(patient) FROM person) + n, FROM person WHERE is_twice(n);

-- Master patient index. One row for each enterprise record.
CREATE TABLE mpi_person AS SELECT
    enterprise_id, -- Enterprise identifier of the record. {PRIMARY KEY}
    family_name, -- Family name.
    given_name, -- Given name.
    birth_date, -- Date of birth.
    upper(left(sex, 1)) AS sex, -- Sex: F or M.
    phone, -- Telephone number.
    if(is_duplicate, 'retired', 'active') AS record_status, -- Status of the record: active or retired.
FROM identity;

-- Master patient index. The numbers that each system has issued.
CREATE TABLE mpi_crosswalk AS SELECT
    system AS id_system, -- The issuing system: LEGACY, EHR, LAB or ICU.
    number_in(system, n, is_duplicate) AS local_id, -- The number in that system.
    enterprise_id, -- The enterprise record to which the number was linked when it was issued.
FROM identity, (VALUES ('LEGACY'), ('EHR'), ('LAB'), ('ICU')) AS systems(system);

-- Master patient index. Merges of two enterprise records.
CREATE TABLE mpi_merge AS SELECT
    enterprise_id AS retired_id, -- The record that was closed. {PRIMARY KEY}
    patient AS surviving_id, -- The record that was kept.
    DATE '2022-06-01' + draw(n, 'merged', 200) AS merged_on, -- Date of the merge.
    staff_for(n) AS merged_by, -- Staff number of the data steward.
FROM identity WHERE is_duplicate;

-- Master patient index. Pairs of records that the matching engine has scored.
CREATE TABLE mpi_match_queue AS SELECT
    patient AS first_id, -- One enterprise record.
    lead(patient) OVER (ORDER BY n) AS second_id, -- The other enterprise record.
    50 + draw(n, 'score', 40) AS match_score, -- Similarity, from 0 to 100.
FROM person QUALIFY second_id IS NOT NULL AND draw(n, 'queued', 20) = 0;

-- Master patient index. Notices of death from the hospitals and the state.
CREATE TABLE mpi_death_notice AS SELECT
    enterprise_id, -- The enterprise record that the notice was matched to.
    coalesce(death, last_day - to_days(draw(n, 'false death', 1500))) AS died_at, -- Date and time of death.
    after(died_at, n, 'notice', 40 * 1440) AS received_at, -- When the notice arrived.
    CASE WHEN death IS NULL THEN received_at + INTERVAL 9 DAY END AS withdrawn_at, -- When the notice was withdrawn.
FROM identity JOIN (SELECT patient, max(last_day) AS last_day FROM period GROUP BY patient) USING (patient)
WHERE (death IS NOT NULL OR draw(n, 'false notice', 10) = 0) AND is_duplicate = on_duplicate(n, last_day);

-- Population health. Periods during which a person was attributed to the network.
CREATE TABLE pop_attribution AS SELECT
    enterprise_id, -- The enterprise record.
    first_day AS attributed_from, -- First day of the period.
    last_day AS attributed_to, -- Last day of the period.
FROM period JOIN identity i USING (patient) WHERE is_duplicate = on_duplicate(i.n, first_day);

-- Staff of all the network's hospitals.
CREATE TABLE hr_employee AS SELECT
    n AS staff_no, -- Staff number. {PRIMARY KEY}
    name AS employee_name, -- Name, family name first.
    role AS job_role, -- Job role.
FROM worker;

CREATE TEMP TABLE filler_links AS
SELECT row_number() OVER (ORDER BY hash(b.n), b.n) AS i, filed_under('EHR', p.n, start_time) AS link, start_time AS time,
FROM booking b JOIN person p USING (patient) QUALIFY i <= 24;
