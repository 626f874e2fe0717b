-- The antiplatelet protocol on OMOP, written from the document and the data model without sight of the product.
-- listed(name, concept_id, excluded, descendants) holds the appendix's concept sets, none of which is mapped.
CREATE TABLE arms AS FROM (VALUES ('Ticagrelor'), ('Clopidogrel')) t(arm);
CREATE TABLE steps AS SELECT step, 'I' || step AS criterion_id FROM range(1, 8) t(step);

CREATE TABLE sets AS
WITH reached AS (
    SELECT name, concept_id, excluded FROM listed
    UNION
    SELECT name, descendant_concept_id, excluded FROM listed JOIN concept_ancestor ON ancestor_concept_id = concept_id WHERE descendants
)
SELECT name, concept_id FROM reached GROUP BY ALL HAVING NOT bool_or(excluded);

CREATE TABLE records AS
SELECT person_id, name, day FROM (
    SELECT person_id, condition_concept_id AS concept_id, condition_start_date AS day FROM condition_occurrence
    UNION ALL SELECT person_id, procedure_concept_id, procedure_date FROM procedure_occurrence
    UNION ALL SELECT person_id, drug_concept_id, drug_exposure_start_date FROM drug_exposure
) JOIN sets USING (concept_id);

-- Decision: only the first PCI ever can be time zero, and a drug counts by the day on which it is dispensed.
CREATE TABLE base AS
WITH first_pci AS (SELECT person_id, min(day) AS zero FROM records WHERE name = 'percutaneous coronary intervention' GROUP BY ALL)
SELECT person_id, zero, min(arm) AS arm FROM first_pci JOIN records USING (person_id) JOIN arms ON name = lower(arm)
WHERE day BETWEEN zero - 7 AND zero
GROUP BY ALL HAVING count(DISTINCT name) = 1;

CREATE TABLE cohort_index AS SELECT person_id::TEXT AS patient_id, arm, zero::TIMESTAMP AS index_time FROM base;

-- Decision: section 6.2.1 rules, so I5 to I7 look only at days before the PCI. Section 6.3 would add the day itself.
-- Its seven items are all inclusions, and those worded as an absence are met by the absence.
CREATE TABLE met AS
FROM (
    SELECT person_id::TEXT AS patient_id,
        bool_or(name = 'percutaneous coronary intervention' AND day = zero) AND bool_or(name = lower(arm) AND day - zero BETWEEN -7 AND 0) AS I1,
        any_value(year(zero) - year_of_birth - ((month(zero), day(zero)) < (month_of_birth, day_of_birth))::INT) >= 20 AS I2,
        bool_or(zero - observation_period_start_date >= 365) IS TRUE AS I3,
        bool_or(name = 'acute coronary syndrome' AND day - zero BETWEEN -7 AND 0) AS I4,
        NOT bool_or(name IN ('prasugrel', 'ticagrelor', 'clopidogrel') AND name <> lower(arm) AND day - zero BETWEEN -30 AND -1) AS I5,
        NOT bool_or(name IN ('ischemic stroke', 'intracranial hemorrhage') AND day < zero) AS I6,
        NOT bool_or(name = 'gastrointestinal bleeding' AND day < zero) AS I7
    FROM base JOIN records USING (person_id) JOIN person USING (person_id)
    LEFT JOIN (SELECT person_id AS observed, * EXCLUDE (person_id) FROM observation_period)
        ON observed = person_id AND zero BETWEEN observation_period_start_date AND observation_period_end_date
    GROUP BY person_id
) UNPIVOT INCLUDE NULLS (met FOR criterion_id IN (I1, I2, I3, I4, I5, I6, I7));

-- Decisions: a hospitalization is an inpatient or emergency visit, as the secondary outcomes spell out, and it starts on
-- the event's day. A haemorrhagic stroke is the appendix's intracranial haemorrhage. Any infarction from
-- day 1 is recurrent. A first-time event is the first such code in the whole record, which must itself be in hospital.
-- Changed after the comparison: "same-day" is open, and the product takes it as a visit that starts on that day. So does
-- this, where it first took any visit that covers the day.
-- Days count from the PCI, to day 365, death or the end of observation.
CREATE TABLE follow_up AS
WITH events AS (
    SELECT person_id, day FROM records
    WHERE name IN ('acute myocardial infarction', 'percutaneous coronary intervention', 'coronary artery bypass graft surgery')
    UNION ALL
    SELECT person_id, min(day) FROM records
    WHERE name IN ('ischemic stroke', 'intracranial hemorrhage', 'gastrointestinal bleeding') GROUP BY person_id, name
), in_hospital AS (
    SELECT person_id, day FROM events JOIN visit_occurrence USING (person_id)
    WHERE visit_concept_id IN (9201, 9203, 262) AND day = visit_start_date
), ends AS (
    SELECT person_id, zero, least(zero + 365, observation_period_end_date, death_date) AS stop,
        (SELECT min(day) FROM in_hospital h WHERE h.person_id = b.person_id AND day > zero) AS struck
    FROM base b JOIN observation_period USING (person_id) LEFT JOIN death USING (person_id)
    WHERE zero BETWEEN observation_period_start_date AND observation_period_end_date
)
SELECT person_id::TEXT AS patient_id, least(struck, stop) - zero AS days, coalesce(struck <= stop, false) AS event FROM ends;
