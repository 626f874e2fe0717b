CREATE TYPE criterion AS ENUM ('I1', 'I2', 'I3', 'E1', 'E2', 'E3');

-- Each code counts with its descendants, from `nearest` to `furthest` days before time zero.
CREATE TEMP TABLE rules AS FROM (VALUES
    ('I3', 'SNOMED', '38341003', 0, 99999),  -- hypertension
    ('E1', 'SNOMED', '84114007', 1, 99999),  -- heart failure
    ('E2', 'RxNorm', '52175', 1, 365),       -- losartan
    ('E2', 'RxNorm', '69749', 1, 365)        -- valsartan
) AS _(criterion_id, vocabulary_id, concept_code, nearest, furthest);
