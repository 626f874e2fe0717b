CREATE OR REPLACE VIEW ${table}_rows AS
SELECT *, coding.system AS system_uri, coding.code, coalesce(drug_name, coding.display, text) AS name,
    CASE WHEN coding.code IS NOT NULL THEN system_of(bare(coding.system), '$type' = 'Procedure') END AS system,
    moment.time, moment.earliest, moment.latest
FROM (SELECT *, unnest(codings) AS coding FROM flat WHERE left_out IS NULL);
