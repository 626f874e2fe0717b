-- Model-written. The raw files as site.md describes them, for both cases.
CREATE MACRO raw(name) AS TABLE FROM read_csv(getvariable('folder') || '/' || name || '.csv', all_varchar = true);
CREATE MACRO clock(text) AS text[:19]::TIMESTAMP;
CREATE MACRO names(text, words) AS regexp_matches(lower(text), '\b(' || words || ')\b');
CREATE MACRO years_old(born, t) AS year(t) - year(born) - (strftime(t, '%m%d') < strftime(born, '%m%d'))::INT;

-- The earliest row of the case's `exposure`; two arms at that moment leave the patient out.
CREATE MACRO first_use(exposure) AS TABLE
SELECT id, min(arm) AS arm, t AS t0, t::DATE AS d0
FROM (FROM query_table(exposure) WHERE arm IS NOT NULL QUALIFY t = min(t) OVER (PARTITION BY id))
GROUP BY id, t HAVING count(DISTINCT arm) = 1;

CREATE TABLE person AS SELECT id AS id, gender, birthdate::DATE AS born FROM raw('patients');
CREATE TABLE ordered AS SELECT patient AS id, description AS drug, clock(start) AS t FROM raw('medications');
CREATE TABLE diagnosis AS SELECT patient AS id, code, start::DATE AS d FROM raw('conditions');
CREATE TABLE visit AS SELECT patient AS id, encounterclass AS kind, clock(start) AS t FROM raw('encounters');
CREATE TABLE result AS
SELECT patient AS id, code, clock(date) AS t, value::DOUBLE AS number FROM raw('observations') WHERE type = 'numeric';
