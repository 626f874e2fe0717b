CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, lower(r.status) AS status, unnest(moment(r.period.start)), class_code, r.class.display AS class_name,
    -- Servers often give no end to a visit that is over. Only a stay can last beyond its day.
    r.period.end IS NULL AND status = 'finished' AND coalesce(class_code NOT IN ('IMP', 'ACUTE', 'NONAC'), true) AS is_over,
    CASE WHEN is_over THEN ending(left(r.period.start, 10)) ELSE ending(r.period.end) END AS "end",
    first_code(r.priority) AS priority, first_code(r.type[1]) AS type, words_of(r.type[1]) AS name,
    r.identifier, key_of(r.partOf, 'Encounter', r.contained, bases) AS parent_key,
    coalesce(
        CASE WHEN $is_foreign THEN $not_r4 END, status_fault(status, $counting || $void),
        time_fault(r.period.start, 'period.start'), time_fault(r.period.end, 'period.end')) AS fault,
    why_left_out(status, $void, r.modifierExtension, patient) AS left_out,
    [
        CASE WHEN r.period.start IS NULL THEN 'with no start' END,
        CASE WHEN r.period.end IS NULL AND status = 'finished'
            THEN if(is_over, 'finished with no end, taken to end with its day', 'finished with no end, and so still open') END,
        CASE WHEN strlen(r.period.end) < 10 THEN 'ending in a month or year, taken to last to its last day' END,
        CASE WHEN class_code <> r.class.code THEN 'with a class of the site''s own, known by its name' END,
        in_utc(r.period.start)
    ] AS remarks
FROM (
    SELECT *, CASE lower(coalesce(r.class.display, r.class.code))
        WHEN 'inpatient' THEN 'IMP' WHEN 'emergency' THEN 'EMER' WHEN 'outpatient' THEN 'AMB' WHEN 'ambulatory' THEN 'AMB' END AS by_name,
        if(contains(r.class.system, 'ActCode'), r.class.code, coalesce(by_name, r.class.code)) AS class_code
    FROM resources
) LEFT JOIN patient_keys ON key = key_of(r.subject, 'Patient', r.contained, bases);

CREATE OR REPLACE VIEW kept AS FROM flat WHERE left_out IS NULL;

CREATE OR REPLACE TABLE encounter_ids AS
SELECT key, min(id) AS id FROM (
    SELECT unnest(keys_of('Encounter', id, identifier)) AS key, id FROM kept
    UNION ALL SELECT key, id FROM urns SEMI JOIN kept USING (id) WHERE type = 'Encounter')
GROUP BY key HAVING count(DISTINCT id) = 1;

-- The depth is bounded because encounters could be part of each other.
CREATE OR REPLACE TABLE nesting AS
WITH RECURSIVE parents AS (
    SELECT kept.id, parent.id AS parent FROM kept JOIN encounter_ids AS parent ON key = parent_key
), above(id, outer_id, depth) AS (
    SELECT id, id, 0 FROM kept
    UNION ALL SELECT above.id, parent, depth + 1 FROM above JOIN parents ON parents.id = outer_id WHERE depth < 10
)
SELECT id, arg_max(outer_id, depth) AS admission, min(outer_id) FILTER (depth = 1) AS part_of FROM above GROUP BY id;

CREATE OR REPLACE TABLE encounter_keys AS
SELECT key, id AS encounter, admission, kept."end" AS encounter_end FROM encounter_ids JOIN nesting USING (id) JOIN kept USING (id);

INSERT INTO notes SELECT 'Encounter', 'given as part of one that the source lacks', count(*)
FROM kept JOIN nesting USING (id) WHERE parent_key IS NOT NULL AND part_of IS NULL;

CREATE OR REPLACE VIEW encounter_rows AS
SELECT kept.*, admission, part_of, parent.class_code AS part_of_class
FROM kept JOIN nesting USING (id) LEFT JOIN kept AS parent ON parent.id = part_of;

CREATE OR REPLACE VIEW encounter_identifier_rows AS
SELECT DISTINCT id AS encounter, one.system AS system_uri, one.value FROM (SELECT id, unnest(identifier) AS one FROM kept);
