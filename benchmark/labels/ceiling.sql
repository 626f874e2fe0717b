-- All that is known of an admission but its type, as numbers and categories.
CREATE OR REPLACE MACRO hours(first, last) AS epoch(last::TIMESTAMP - first::TIMESTAMP) / 3600;
CREATE OR REPLACE MACRO rows_in(name) AS TABLE SELECT hadm_id, count(*) AS n FROM source(name) GROUP BY ALL;

CREATE OR REPLACE TABLE own AS
SELECT * EXCLUDE (subject_id, admission_type, admittime, dischtime, deathtime, edregtime, edouttime),
    hours(admittime, dischtime) AS stay, hours(edregtime, edouttime) AS in_emergency,
    hours(edregtime, admittime) AS until_admitted, hours(admittime, edouttime) AS until_moved,
    hours(edouttime, dischtime) AS after_emergency,
    hour(admittime::TIMESTAMP) AS hour_in, minute(admittime::TIMESTAMP) AS minute_in,
    isodow(admittime::TIMESTAMP) AS weekday, hour(dischtime::TIMESTAMP) AS hour_out
FROM admissions;

CREATE OR REPLACE TABLE joined AS
SELECT hadm_id, gender, care_unit, service,
    year(admittime::TIMESTAMP) - anchor_year::INT + anchor_age::INT AS age,
    year(admittime::TIMESTAMP) - anchor_year::INT + left(anchor_year_group, 4)::INT AS true_year,
    transfers.n AS transfers, diagnoses.n AS diagnoses, procedures.n AS procedures, drgs.n AS drgs, orders.n AS orders
FROM admissions
JOIN source('patients') USING (subject_id)
JOIN admissions_truth USING (hadm_id)
LEFT JOIN (
    SELECT hadm_id, first(curr_service ORDER BY transfertime) AS service FROM source('services') GROUP BY ALL
) USING (hadm_id)
LEFT JOIN rows_in('transfers') transfers USING (hadm_id)
LEFT JOIN rows_in('diagnoses_icd') diagnoses USING (hadm_id)
LEFT JOIN rows_in('procedures_icd') procedures USING (hadm_id)
LEFT JOIN rows_in('drgcodes') drgs USING (hadm_id)
LEFT JOIN rows_in('prescriptions') orders USING (hadm_id);
