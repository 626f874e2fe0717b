CREATE TYPE criterion AS ENUM (
    'I1', 'I2', 'I3', 'I4', 'I5', 'E1', 'E2', 'E3', 'E4', 'E5', 'E6', 'E7', 'E8', 'E9', 'E10', 'E11', 'E12', 'E13',
    'E14', 'E15', 'E16', 'E17', 'E18', 'E19', 'E20', 'E21', 'E22', 'E23', 'E24', 'E25'
);

-- Each code counts with its descendants, from `nearest` to `furthest` days before time zero.
CREATE TEMP TABLE rules AS FROM (VALUES
    ('I3', 'SNOMED', '38341003', 0, 99999),   -- hypertension
    ('E1', 'SNOMED', '84114007', 1, 99999),   -- heart failure
    ('E2', 'RxNorm', '52175', 1, 365),        -- losartan
    ('E2', 'RxNorm', '69749', 1, 365),        -- valsartan
    ('E4', 'SNOMED', '22298006', 1, 180),     -- myocardial infarction
    ('E5', 'SNOMED', '230690007', 1, 365),    -- stroke
    ('E6', 'SNOMED', '709044004', 1, 99999),  -- chronic kidney disease
    ('E7', 'SNOMED', '363346000', 1, 1825),   -- cancer
    ('E8', 'SNOMED', '41291007', 0, 99999),   -- angioedema
    ('E9', 'SNOMED', '19943007', 1, 730),     -- cirrhosis
    ('E9', 'SNOMED', '90560007', 1, 730),     -- gout
    ('E10', 'SNOMED', '195967001', 1, 730),   -- asthma
    ('E11', 'RxNorm', '17767', 1, 180),       -- amlodipine
    ('E12', 'RxNorm', '4603', 0, 90),         -- furosemide
    ('E12', 'RxNorm', '9997', 0, 90),         -- spironolactone
    ('E13', 'RxNorm', '11289', 1, 90),        -- warfarin
    ('E13', 'RxNorm', '1364430', 1, 90),      -- apixaban
    ('E14', 'RxNorm', '703', 1, 99999),       -- amiodarone
    ('E15', 'RxNorm', '8640', 1, 365),        -- prednisone
    ('E16', 'RxNorm', '5640', 0, 30),         -- ibuprofen
    ('E16', 'RxNorm', '7258', 0, 30),         -- naproxen
    ('E17', 'SNOMED', '265764009', 1, 99999), -- dialysis
    ('E18', 'SNOMED', '415070008', 1, 365),   -- percutaneous coronary intervention
    ('E18', 'SNOMED', '232717009', 1, 365),   -- coronary bypass
    ('E19', 'SNOMED', '70536003', 1, 99999)   -- kidney transplant
) AS _(criterion_id, vocabulary_id, concept_code, nearest, furthest);
