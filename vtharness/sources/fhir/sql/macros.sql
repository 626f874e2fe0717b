-- Each type's script makes `flat`, with `file`, `id`, a `fault` that stops the run, the reason if it is `left_out`,
-- and `remarks`; and for each of its tables a view NAME_rows.
CREATE OR REPLACE TABLE notes (type TEXT, note TEXT, n BIGINT);
CREATE OR REPLACE TABLE faults (file INTEGER, id TEXT, fault TEXT);

-- References

CREATE OR REPLACE MACRO base_of(url) AS nullif(regexp_extract(url, '^https?://(.*)/[A-Z][A-Za-z]+[/?]', 1), '');
CREATE OR REPLACE TABLE servers AS
SELECT coalesce(list(DISTINCT base_of(full_url)), []) AS bases FROM staged WHERE base_of(full_url) IS NOT NULL;

CREATE OR REPLACE MACRO identifier_key(one) AS '?' || coalesce(one.system || '|', '') || one.value;
CREATE OR REPLACE MACRO identifier_keys(listed) AS flatten(
    list_transform(coalesce(listed, []), lambda one: [identifier_key(one), '?' || one.value]));

-- Every form of a reference as one key: Type/id, a URN, or ?system|value. Another server's URL stays as it is.
CREATE OR REPLACE MACRO url_key(url, kind, bases) AS CASE
    WHEN starts_with(url, kind || '/') AND NOT contains(url, '/_history') OR starts_with(url, 'urn:') THEN url
    WHEN len(bases) > 0 AND NOT list_contains(bases, base_of(url)) THEN url
    WHEN contains(url, '?')
        THEN '?' || ltrim(try(url_decode(regexp_extract(url, '(?:^|/)' || kind || '\?identifier=([^&]+)$', 1))), '|')
    ELSE regexp_extract(url, '(?:^|/)([A-Za-z]+/[^/]+)(?:/_history/.*)?$', 1) END;
CREATE OR REPLACE MACRO key_of(link, kind, contained, bases) AS CASE
    WHEN starts_with(link.reference, '#') THEN identifier_key(
        list_filter(contained, lambda one: '#' || one.id = link.reference AND one.resourceType = kind)[1].identifier[1])
    WHEN link.reference IS NOT NULL THEN url_key(link.reference, kind, bases)
    WHEN coalesce(ends_with(link.type, kind), true) THEN identifier_key(link.identifier) END;

-- The keys by which each resource can be referred to.
CREATE OR REPLACE MACRO keys_of(kind, id, identifiers) AS [kind || '/' || id, 'urn:uuid:' || id] || identifier_keys(identifiers);
CREATE OR REPLACE VIEW urns AS SELECT DISTINCT type, id, full_url AS key FROM staged WHERE starts_with(full_url, 'urn:');

CREATE OR REPLACE TABLE deletions AS
SELECT split_part(key, '/', 1) AS type, split_part(key, '/', 2) AS id, max(coalesce(updated, 'infinity')) AS deleted_at
FROM (SELECT url_key(deleted, 'Patient', []) AS key, updated FROM staged WHERE deleted IS NOT NULL) GROUP BY ALL;
INSERT INTO faults SELECT file, deleted, 'is deleted by a search, which only its server could run'
FROM staged WHERE contains(deleted, '?');

-- Times

CREATE OR REPLACE MACRO first_day(written) AS
    CASE WHEN strlen(written) <= 10 THEN try_cast(left(written || '-01-01', 10) AS DATE) END;
CREATE OR REPLACE MACRO final_day(written) AS CASE strlen(written)
    WHEN 4 THEN try_cast(written || '-12-31' AS DATE) WHEN 7 THEN last_day(first_day(written)) ELSE first_day(written) END;
CREATE OR REPLACE MACRO is_time(written) AS
    regexp_full_match(written, '\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?)?)?')
    AND CASE WHEN strlen(written) > 10 THEN try_cast(left(written, 16) || ':00' AS TIMESTAMP) ELSE first_day(written) END IS NOT NULL;
CREATE OR REPLACE MACRO time_fault(written, element) AS
    CASE WHEN written IS NOT NULL AND NOT is_time(written) THEN 'has a ' || element || ' that is no FHIR date or time' END;
CREATE OR REPLACE MACRO moment(written) AS CASE WHEN written IS NOT NULL THEN
    {time: CASE WHEN strlen(written) >= 10 THEN written END, earliest: first_day(written), latest: final_day(written)} END;
CREATE OR REPLACE MACRO in_utc(written) AS
    CASE WHEN ends_with(written, 'Z') THEN 'timed in UTC, which is taken for the site''s clock unless a skill names its zone' END;
CREATE OR REPLACE MACRO ending(written) AS coalesce(final_day(written) || 'T23:59:59', written);

CREATE OR REPLACE MACRO age_of(amount, more) AS
    CAST(floor(try_cast(amount.value AS DECIMAL(9, 3))) + more AS INT) * CASE coalesce(amount.code, amount.unit)
        WHEN 'mo' THEN INTERVAL 1 MONTH WHEN 'wk' THEN INTERVAL 7 DAY WHEN 'd' THEN INTERVAL 1 DAY
        ELSE CASE WHEN coalesce(amount.code, amount.unit) IN ('a', 'yr', 'year', 'years') THEN INTERVAL 1 YEAR END END;
-- An age is a span too: from that birthday to the day before the next.
CREATE OR REPLACE MACRO moment_at_age(born, low, high) AS
    CASE WHEN born IS NOT NULL AND age_of(low, 0) IS NOT NULL AND age_of(high, 0) IS NOT NULL THEN {
        time: CAST(NULL AS TEXT),
        earliest: CAST(first_day(born) + age_of(low, 0) AS DATE),
        latest: CAST(final_day(born) + age_of(high, 1) AS DATE) - 1} END;
CREATE OR REPLACE MACRO chosen_moment(written, words, born, age, ages) AS coalesce(
    moment(coalesce(written, CASE WHEN is_time(words) THEN words END)),
    moment_at_age(born, coalesce(age, ages.low), coalesce(age, ages.high)));

-- Concepts and quantities

CREATE OR REPLACE MACRO codings(concept) AS CASE WHEN len(concept.coding) > 0 THEN concept.coding ELSE [NULL] END;
CREATE OR REPLACE MACRO first_code(concept) AS coalesce(concept.coding[1].code, concept.text);
CREATE OR REPLACE MACRO words_of(concept) AS
    regexp_replace(coalesce(concept.coding[1].display, concept.text, concept.coding[1].code), ' \((qualifier value|finding)\)$', '');
CREATE OR REPLACE MACRO names_of(concept) AS list_filter(
    [concept.text] || list_transform(coalesce(concept.coding, []), lambda one: one.display), lambda name: trim(name) <> '');
-- One name for a drug, so that a word such as "flush" in any of its names is seen beside the others.
CREATE OR REPLACE MACRO joined(names) AS nullif(array_to_string(list_filter(names, lambda name, place:
    len(list_filter(names, lambda other, there:
        starts_with(lower(other) || ' ', lower(name) || ' ') AND (strlen(other) > strlen(name) OR there < place))) = 0), '; '), '');
CREATE OR REPLACE MACRO number_of(amount) AS finite(try_cast(amount.value AS DOUBLE));
CREATE OR REPLACE MACRO unit_of(amount) AS
    CASE WHEN amount.system = 'http://unitsofmeasure.org' THEN coalesce(amount.code, amount.unit) ELSE coalesce(amount.unit, amount.code) END;

-- Statuses

CREATE OR REPLACE MACRO status_fault(status, known) AS
    CASE WHEN NOT list_contains(known, status) THEN 'has a status that FHIR R4 does not have' END;
CREATE OR REPLACE MACRO why_left_out(status, void, modifiers, patient) AS CASE
    WHEN list_contains(void, status) THEN 'as ' || status
    WHEN len(modifiers) > 0 THEN 'for a modifier extension, which may reverse the meaning'
    WHEN patient IS NULL THEN 'for a subject that is no Patient of the source, or could be several' END;
