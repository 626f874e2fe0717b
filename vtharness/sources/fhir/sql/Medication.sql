CREATE OR REPLACE TABLE flat AS
SELECT file, id, r, CAST(NULL AS TEXT) AS fault, CAST(NULL AS TEXT) AS left_out, CAST([] AS TEXT[]) AS remarks FROM resources;

-- A contained one's key is its owner's, and its own id.
CREATE OR REPLACE TABLE medications AS
SELECT id AS product, 'Medication/' || id AS owner, r.code, r.ingredient FROM flat
UNION ALL SELECT 'Medication/' || id || '#' || one.id, 'Medication/' || id, one.code, one.ingredient
FROM (SELECT id, unnest(r.contained) AS one FROM flat);

CREATE OR REPLACE TABLE medication_keys AS
SELECT key, min(id) AS product FROM (
    SELECT unnest(keys_of('Medication', id, r.identifier)) AS key, id FROM flat
    UNION ALL SELECT key, id FROM urns SEMI JOIN flat USING (id) WHERE type = 'Medication')
GROUP BY key HAVING count(DISTINCT id) = 1;

CREATE OR REPLACE VIEW medication_identifier_rows AS
SELECT DISTINCT id AS medication, one.system AS system_uri, one.value FROM (SELECT id, unnest(r.identifier) AS one FROM flat);
