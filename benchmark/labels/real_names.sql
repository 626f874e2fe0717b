-- Each distinct raw name of the samples. `code` is an independent column, which the matcher is not given.
WITH lab_units AS (
    SELECT 'iii' AS site, itemid, valueuom AS unit FROM read_csv($data || '/mimic-iii-demo/LABEVENTS.csv.gz', all_varchar = true)
    UNION ALL
    SELECT 'iv', itemid, valueuom FROM read_csv($data || '/mimic-iv-demo/hosp/labevents.csv.gz', all_varchar = true)
), commonest AS (
    SELECT site, itemid, first(unit ORDER BY n DESC, unit) AS unit
    FROM (SELECT site, itemid, unit, count(*) AS n FROM lab_units WHERE trim(unit) <> '' GROUP BY ALL)
    GROUP BY ALL
), items AS (
    SELECT 'iii' AS site, itemid, label, fluid, category, loinc_code
    FROM read_csv($data || '/mimic-iii-demo/D_LABITEMS.csv.gz', all_varchar = true)
    UNION ALL
    SELECT 'iv', itemid, label, fluid, category, NULL
    FROM read_csv($data || '/mimic-iv-demo/hosp/d_labitems.csv.gz', all_varchar = true)
), observations AS (
    SELECT description, units, code FROM read_csv($data || '/synthea-csv/observations.csv', all_varchar = true)
), orders AS (
    SELECT drug, gsn, dose_unit_rx FROM read_csv($data || '/mimic-iii-demo/PRESCRIPTIONS.csv.gz', all_varchar = true)
    UNION ALL
    SELECT drug, gsn, dose_unit_rx FROM read_csv($data || '/mimic-iv-demo/hosp/prescriptions.csv.gz', all_varchar = true)
), every AS (
    SELECT 'lab' AS kind, label AS name, unit, lower(fluid || ', ' || category) AS specimen, loinc_code AS code
    FROM items LEFT JOIN commonest USING (site, itemid)
    UNION ALL SELECT 'lab', description, units, NULL, code FROM observations
    UNION ALL SELECT 'drug', drug, NULL, NULL, nullif(trim(gsn), '') FROM orders
    UNION ALL SELECT 'drug', description, NULL, NULL, NULL FROM read_csv($data || '/synthea-csv/medications.csv', all_varchar = true)
    UNION ALL SELECT 'unit', unit, NULL, NULL, NULL FROM lab_units
    UNION ALL SELECT 'unit', units, NULL, NULL, NULL FROM observations
    UNION ALL SELECT 'unit', dose_unit_rx, NULL, NULL, NULL FROM orders
    UNION ALL SELECT 'unit', unitname, NULL, NULL, NULL FROM read_csv($data || '/mimic-iii-demo/D_ITEMS.csv.gz', all_varchar = true)
    UNION ALL SELECT 'unit', unitname, NULL, NULL, NULL FROM read_csv($data || '/mimic-iv-demo/icu/d_items.csv.gz', all_varchar = true)
)
SELECT kind, trim(name), unit, specimen, list(DISTINCT code ORDER BY code) FILTER (code IS NOT NULL)
FROM every
WHERE trim(name) <> ''
GROUP BY ALL
ORDER BY ALL
