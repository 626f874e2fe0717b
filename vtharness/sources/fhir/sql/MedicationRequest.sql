CREATE OR REPLACE TABLE flat AS
SELECT file, id, patient, encounter, admission, lower(r.status) AS status,
    medication, is_ingredient, codings, text, drug_name, remarks, first_code(r.category[1]) AS category,
    moment(r.authoredOn) AS moment, ending(stopped) AS "end",
    validity.start AS valid_from, ending(validity.end) AS valid_until,
    words_of(r.dosageInstruction[1].route) AS route,
    number_of(single.doseAndRate[1].doseQuantity) AS dose, unit_of(single.doseAndRate[1].doseQuantity) AS dose_unit,
    CASE WHEN every.frequencyMax IS NULL AND every.periodMax IS NULL THEN
        coalesce(try_cast(every.frequency AS DOUBLE), 1) / nullif(try_cast(every.period AS DOUBLE), 0)
        * CASE every.periodUnit WHEN 'min' THEN 1440 WHEN 'h' THEN 24 WHEN 'd' THEN 1 WHEN 'wk' THEN 1 / 7 END END AS doses_per_day,
    coalesce(
        of_version, status_fault(status, $counting || $void), time_fault(r.authoredOn, 'authoredOn'),
        time_fault(stopped, 'boundsPeriod.end'), time_fault(validity.start, 'validityPeriod.start'),
        time_fault(validity.end, 'validityPeriod.end')) AS fault,
    coalesce(
        why_left_out(status, $void, r.modifierExtension, patient),
        CASE WHEN r.doNotPerform = 'true' THEN 'as an order not to give the drug'
            WHEN NOT ends_with(lower(r.intent), 'order') THEN 'as a proposal, plan or option' END) AS left_out
FROM (
    SELECT *, r.dispenseRequest.validityPeriod AS validity,
        list_max(list_transform(r.dosageInstruction, lambda one: one.timing.repeat.boundsPeriod.end)) AS stopped,
        -- A taper has no one dose.
        CASE WHEN len(r.dosageInstruction) = 1 THEN r.dosageInstruction[1] END AS single, (single).timing.repeat AS every
    FROM drugs);
DROP TABLE parsed;
