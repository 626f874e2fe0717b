-- A limit counts only if the normal ranges agree on it, in the result's own unit.
CREATE OR REPLACE MACRO limit_of(limits, unit) AS CASE
    WHEN len(list_distinct(limits)) = 1 AND coalesce(unit_of(limits[1]) = unit, true) THEN number_of(limits[1]) END;

CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, encounter, admission, lower(r.status) AS status, r.issued,
    moment(taken) AS moment, ending(r.effectivePeriod.end) AS "end",
    codings(part.code) AS codings, part.code.text, NULL AS drug_name, first_code(r.category[1]) AS category,
    nullif(place - 1, 0) AS component,
    coalesce(number_of(part.valueQuantity), try_cast(part.valueInteger AS DOUBLE), try_cast(written.value AS DOUBLE)) AS value,
    coalesce(part.valueQuantity.comparator, nullif(written.comparator, '')) AS comparator,
    coalesce(
        unit_of(part.valueQuantity), nullif(written.unit, ''),
        CASE WHEN value IS NOT NULL THEN coalesce(unit_of(normal[1].high), unit_of(normal[1].low)) END) AS unit,
    coalesce(
        part.valueString, words_of(part.valueCodeableConcept),
        CASE part.valueBoolean WHEN 'true' THEN 'present' WHEN 'false' THEN 'absent' END) AS result,
    limit_of(list_transform(normal, lambda one: one.low), unit) AS lower_limit,
    limit_of(list_transform(normal, lambda one: one.high), unit) AS upper_limit,
    coalesce(
        of_version, status_fault(status, $counting || $void),
        time_fault(taken, 'effective time'), time_fault(r.effectivePeriod.end, 'effectivePeriod.end'),
        CASE WHEN part.valueQuantity.value IS NOT NULL AND value IS NULL THEN 'has a valueQuantity that is no number' END,
        CASE WHEN comparator NOT IN ('<', '<=', '>=', '>') THEN 'has a comparator that FHIR R4 does not have' END) AS fault,
    why_left_out(status, $void, r.modifierExtension, patient) AS left_out,
    of_links AS remarks
FROM (
    SELECT *, coalesce(r.effectiveDateTime, r.effectiveInstant, r.effectivePeriod.start) AS taken,
        -- A number sent as text, such as "<0.1" or "12 mg/dL". Neither "1+", "1:40" nor "3-5" is one.
        regexp_extract(part.valueString, '^\s*([<>]=?)?\s*(-?\d*\.?\d+)\s*(%|[A-Za-zµ]*/[A-Za-z]\S*)?\s*$',
            ['comparator', 'value', 'unit']) AS written,
        list_filter(part.referenceRange, lambda one: coalesce(lower(first_code(one.type)) = 'normal', true)) AS normal
    FROM (
        SELECT * EXCLUDE (parts), unnest(parts) AS part, generate_subscripts(parts, 1) AS place FROM (
            SELECT *, list_prepend({
                valueString: r.valueString, valueInteger: r.valueInteger, valueBoolean: r.valueBoolean, code: r.code,
                valueQuantity: r.valueQuantity, valueCodeableConcept: r.valueCodeableConcept, referenceRange: r.referenceRange
            }, r.component) AS parts FROM events)));

-- A laboratory may send a correction, or a final number, as a new resource beside the one that it replaces.
CREATE OR REPLACE MACRO standing(status) AS
    CASE status WHEN 'preliminary' THEN 0 WHEN 'amended' THEN 2 WHEN 'corrected' THEN 2 ELSE 1 END;
UPDATE flat SET left_out = 'as replaced by a final or corrected number for the same test and time'
FROM (
    SELECT patient, codings, moment.time, max(standing(status)) AS best FROM flat
    WHERE left_out IS NULL AND value IS NOT NULL AND moment.earliest IS NULL AND codings[1].code IS NOT NULL
        AND patient IN (SELECT patient FROM flat WHERE standing(status) <> 1)
    GROUP BY ALL HAVING best > min(standing(status))
) AS later
WHERE flat.patient = later.patient AND flat.moment.time = later.time AND flat.codings = later.codings
    AND left_out IS NULL AND standing(status) < best;
