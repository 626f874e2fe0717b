CREATE OR REPLACE TABLE records AS FROM resources;

CREATE OR REPLACE TABLE record_keys AS
SELECT DISTINCT key, id FROM (
    SELECT unnest(keys_of('Patient', id, r.identifier)) AS key, id FROM records
    UNION ALL SELECT key, id FROM urns SEMI JOIN records USING (id) WHERE type = 'Patient');

CREATE OR REPLACE TABLE links AS
SELECT link.id, link.type, link.key, other.id AS other FROM (
    SELECT id, one.type, key_of(one.other, 'Patient', [{id: '', resourceType: '', identifier: [one.other.identifier]}], bases) AS key
    FROM (SELECT id, bases, unnest(r.link) AS one FROM records)
) AS link LEFT JOIN record_keys AS other USING (key);

-- Linked records are one person, who has the id of the record that no other replaces.
CREATE OR REPLACE TABLE persons AS
WITH RECURSIVE merges AS (
    SELECT id AS old, other AS new FROM links WHERE type IN ('replaced-by', 'refer') AND other <> id
    UNION SELECT other, id FROM links WHERE type = 'replaces' AND other <> id
), same(id, other) AS (
    SELECT id, id FROM records
    UNION SELECT id, b FROM same JOIN (SELECT old AS a, new AS b FROM merges UNION SELECT new, old FROM merges) ON a = other
)
SELECT id, first(other ORDER BY other IN (SELECT old FROM merges), other) AS patient FROM same GROUP BY id;

CREATE OR REPLACE TABLE patient_keys AS
SELECT key, min(patient) AS patient, min(born) AS born FROM (
    FROM record_keys UNION SELECT key, id FROM links WHERE type = 'replaces' AND other IS NULL
) JOIN persons USING (id) JOIN (
    SELECT patient, first(r.birthDate ORDER BY r.birthDate IS NULL, id <> patient, id) AS born
    FROM records JOIN persons USING (id) GROUP BY patient
) USING (patient)
GROUP BY key HAVING count(DISTINCT patient) = 1;

CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, r.gender, r.birthDate AS born, r.deceasedDateTime AS died, r.identifier,
    r.deceasedDateTime IS NOT NULL OR coalesce(r.deceasedBoolean = 'true', false) AS deceased,
    list_transform(
        list_filter(
            list_filter(r.extension, lambda one: ends_with(one.url, '/us-core-race'))[1].extension,
            lambda one: one.url = 'ombCategory' AND one.valueCoding.code NOT IN ('UNK', 'ASKU')),
        lambda one: one.valueCoding.display) AS races,
    coalesce(time_fault(born, 'birthDate'), time_fault(died, 'deceasedDateTime')) AS fault,
    CAST(NULL AS TEXT) AS left_out,
    [
        CASE WHEN id <> patient THEN 'merged into another by a link' END,
        CASE WHEN id IN (SELECT id FROM links WHERE type = 'seealso') THEN 'with a "seealso" link, which merges nothing' END,
        CASE WHEN id IN (SELECT id FROM links WHERE type IN ('replaced-by', 'refer') AND other IS NULL)
            THEN 'replaced by a Patient that the source lacks, and kept' END,
        CASE WHEN strlen(born) < 10 THEN 'with no day of birth, whose missing month or day counts as 1' END,
        CASE WHEN deceased AND died IS NULL THEN 'deceased with no date' END
    ] AS remarks
FROM records JOIN persons USING (id);

CREATE OR REPLACE VIEW patient_rows AS
SELECT *, try_cast(born[1:4] AS INT) AS birth_year, try_cast(born[6:7] AS INT) AS birth_month, try_cast(born[9:10] AS INT) AS birth_day,
    moment(died).time AS death_time, first_day(died) AS death_earliest, final_day(died) AS death_latest
FROM (
    SELECT patient AS id, bool_or(deceased) AS deceased,
        first(COLUMNS('^(gender|born|died)$') ORDER BY COLUMNS('^(gender|born|died)$') IS NULL, flat.id <> patient, flat.id),
        first(CASE WHEN len(races) = 1 THEN races[1] WHEN len(races) > 1 THEN 'Other' END ORDER BY flat.id <> patient, flat.id) AS race
    FROM flat GROUP BY patient);

CREATE OR REPLACE VIEW patient_identifier_rows AS
SELECT DISTINCT patient, one.system AS system_uri, one.value FROM (SELECT patient, unnest(identifier) AS one FROM flat WHERE id = patient);
DROP TABLE records;
