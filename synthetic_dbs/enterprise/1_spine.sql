-- Events hang from a contact, a contact from an episode, an episode from a chart, and a chart from a person. What
-- happens outside an admission hangs from an ancillary contact, one for each patient and day. Even keys come from
-- visits and odd keys from the rest, so that they never meet.
CREATE TEMP TABLE loose_day AS
SELECT row_number() OVER (ORDER BY day, patient) AS loose, patient, day,
FROM (
    SELECT DISTINCT patient, CAST(time AS DATE) AS day,
    FROM (
        SELECT patient, stay, time FROM drug_order
        UNION ALL SELECT patient, stay, time FROM charting
        UNION ALL SELECT patient, stay, time FROM coded
        UNION ALL SELECT patient, stay, time FROM result
        UNION ALL SELECT patient, stay, start_time FROM placement
    )
    WHERE stay IS NULL
);

CREATE TEMP MACRO with_contact(events) AS TABLE
SELECT e.*, coalesce(2 * stay, 2 * loose + 1) AS contact,
FROM query_table(events) e LEFT JOIN loose_day l ON l.patient = e.patient AND day = CAST(time AS DATE);

CREATE TEMP TABLE contact AS
SELECT *, coalesce(2 * stay, 2 * dense_rank() OVER (ORDER BY year(start_time), patient) + 1) AS episode,
FROM (
    SELECT 2 * n AS n, patient, kind, stay, start_time, end_time, is_real, FROM booking
    UNION ALL
    SELECT 2 * loose + 1, patient, 'ancillary', NULL, day, day, true, FROM loose_day
);

-- Registration. Person master.
CREATE TABLE rg_prsn_mstr AS SELECT
    n AS prsn_sk, -- Surrogate key of the person. {PRIMARY KEY}
    patient AS ent_prsn_no, -- Enterprise person number.
    family_name AS fmly_nm, -- Family name.
    given_name AS gvn_nm, -- Given name.
    birth_date AS brth_dt, -- Date of birth.
    CASE sex WHEN 'male' THEN 1 WHEN 'female' THEN 2 ELSE 0 END AS sex_cd, -- Sex: 0 not known, 1 male, 2 female.
    address AS addr_txt, -- Home address.
    phone AS phn_no, -- Telephone number.
FROM person;

-- Registration. Charts, one for each person and campus.
CREATE TABLE rg_chrt_xref AS SELECT
    2 * n + campus AS chrt_sk, -- Surrogate key of the chart. {PRIMARY KEY}
    n AS prsn_sk, -- Surrogate key of the person.
    ['N', 'S'][campus + 1] AS cmps_cd, -- Campus: N or S.
    mrn || cmps_cd AS mrn, -- Medical record number at that campus.
FROM person, (VALUES (0), (1)) AS campuses(campus);

-- Registration. Reports of a person's vital status.
CREATE TABLE rg_vtl_stts AS SELECT
    n AS prsn_sk, -- Surrogate key of the person.
    if(death IS NULL, 'P', 'D') AS vtl_cd, -- Status: D deceased, P possible match in an outside death file.
    coalesce(death, last_day - to_days(draw(n, 'false death', 1500))) AS evnt_ts, -- Date and time of death.
    after(evnt_ts, n, 'notice', 40 * 1440) AS post_ts, -- When the report was posted.
FROM person JOIN (SELECT patient, max(last_day) AS last_day FROM period GROUP BY patient) USING (patient)
WHERE death IS NOT NULL OR draw(n, 'false notice', 10) = 0;

-- Registration. Spans of enrollment.
CREATE TABLE rg_enrl_spn AS SELECT
    2 * p.n + draw(p.n, 'campus', 2) AS chrt_sk, -- Surrogate key of the chart.
    span AS spn_typ, -- Type of span: CR care relationship, ML mailing list.
    first_day - if(span = 'ML', 400, 0) AS bgn_dt, -- First day.
    last_day + if(span = 'ML', 400, 0) AS end_dt, -- Last day.
FROM period JOIN person p USING (patient), (VALUES ('CR'), ('ML')) AS spans(span);

-- Encounters. Episode header.
CREATE TABLE ec_epsd_hdr AS SELECT
    episode AS epsd_sk, -- Surrogate key of the episode. {PRIMARY KEY}
    2 * p.n + draw(episode, 'campus', 2) AS chrt_sk, -- Surrogate key of the chart.
    if(stay IS NULL, 'A', 'I') AS epsd_cls, -- Class: I inpatient, A ambulatory.
    CAST(min(start_time) AS DATE) AS opn_dt, -- Date on which the episode was opened.
FROM contact JOIN person p USING (patient) GROUP BY episode, p.n, stay;

-- Encounters. Types of contact.
CREATE TABLE ec_cntc_typ AS SELECT
    code AS cntc_typ, -- Code of the type.
    name AS typ_dsc, -- The type in words.
FROM (VALUES (101, 'Inpatient'), (103, 'Emergency'), (106, 'Office visit'), (150, 'Ancillary')) AS types(code, name);

-- Encounters. Contact detail.
CREATE TABLE ec_cntc_dtl AS SELECT
    n AS cntc_sk, -- Surrogate key of the contact. {PRIMARY KEY}
    episode AS epsd_sk, -- Surrogate key of the episode.
    CASE kind WHEN 'hospital' THEN 101 WHEN 'emergency' THEN 103 WHEN 'outpatient' THEN 106 ELSE 150 END
        AS cntc_typ, -- Type of contact.
    CASE WHEN NOT is_real THEN 9 WHEN end_time IS NULL THEN 1 ELSE 2 END
        AS cntc_stts, -- Status: 1 open, 2 closed, 9 cancelled.
    start_time AS bgn_ts, -- Start of the contact.
    end_time AS end_ts, -- End of the contact.
    after(start_time, n, 'posted', 600) AS post_ts, -- When the row was posted.
FROM contact;

-- Bed management. Nursing units.
CREATE TABLE bd_unit_dim AS SELECT
    n AS unit_sk, -- Surrogate key of the unit. {PRIMARY KEY}
    name AS unit_nm, -- Name of the unit.
    CASE level WHEN 'intensive' THEN 3 WHEN 'intermediate' THEN 2 ELSE 1 END
        AS care_lvl, -- Level of care: 1 general, 2 intermediate, 3 intensive.
FROM ward;

CREATE TEMP VIEW timed_placement AS SELECT *, start_time AS time FROM placement;

-- Bed management. Location segments.
CREATE TABLE bd_loc_sgmt AS SELECT
    n AS sgmt_sk, -- Surrogate key of the segment.
    contact AS cntc_sk, -- Surrogate key of the contact.
    ward AS unit_sk, -- Surrogate key of the unit.
    start_time AS in_ts, -- Date and time of arrival on the unit.
    end_time AS out_ts, -- Date and time of leaving the unit.
FROM with_contact(timed_placement);

-- Human resources. Staff.
CREATE TABLE hr_stf_dim AS SELECT
    n AS stf_no, -- Staff number. {PRIMARY KEY}
    name AS stf_nm, -- Name, family name first.
    role AS role_dsc, -- Job role.
FROM worker;

CREATE TEMP TABLE filler_links AS
SELECT row_number() OVER (ORDER BY hash(n), n) AS i, n AS link, start_time AS time, FROM contact QUALIFY i <= 24;
