-- A domain has families, numbered from the commonest. Member 0 heads its family, members 1 to 4 are its children,
-- and the rest are theirs. Ids are scattered, so a concept set is never a range of them.
CREATE TEMP MACRO concept_of(domain, family, member) AS
    (1000000 + (domain * 1000000 + family::BIGINT * 100 + member) * 20737779 % 33554432)::INTEGER;
CREATE TEMP MACRO source_concept_of(concept) AS concept + 34000000;

CREATE TEMP TABLE domains AS FROM (VALUES
    (1, 'Drug', 'RxNorm', 'NDC', 'Ingredient', 'Clinical Drug', 1000, 20),
    (2, 'Condition', 'SNOMED', 'Read', 'Disorder', 'Disorder', 600, 25),
    (3, 'Procedure', 'SNOMED', 'OPCS4', 'Procedure', 'Procedure', 500, 10),
    (4, 'Measurement', 'LOINC', NULL, 'Lab Test', NULL, 2000, 1)
) AS _(domain, domain_id, vocabulary_id, source_vocabulary, head_class, member_class, families, members);

CREATE TEMP TABLE named AS FROM (VALUES
    (1, 0, 'lisinopril', '29046'), (1, 1, 'atorvastatin', '83367'), (1, 2, 'hydrochlorothiazide', '5487'),
    (1, 3, 'metformin', '6809'), (1, 6, 'amlodipine', '17767'), (1, 9, 'ibuprofen', '5640'),
    (1, 12, 'losartan', '52175'), (1, 15, 'prednisone', '8640'), (1, 18, 'furosemide', '4603'),
    (1, 22, 'naproxen', '7258'), (1, 30, 'warfarin', '11289'), (1, 38, 'valsartan', '69749'),
    (1, 45, 'apixaban', '1364430'), (1, 55, 'spironolactone', '9997'), (1, 120, 'amiodarone', '703'),
    (2, 0, 'Hypertensive disorder', '38341003'), (2, 2, 'Type 2 diabetes mellitus', '44054006'),
    (2, 8, 'Asthma', '195967001'), (2, 14, 'Atrial fibrillation', '49436004'),
    (2, 18, 'Chronic kidney disease', '709044004'), (2, 22, 'Heart failure', '84114007'),
    (2, 26, 'Malignant neoplastic disease', '363346000'), (2, 35, 'Gout', '90560007'),
    (2, 42, 'Myocardial infarction', '22298006'), (2, 50, 'Cerebrovascular accident', '230690007'),
    (2, 110, 'Cirrhosis of liver', '19943007'), (2, 250, 'Angioedema', '41291007'),
    (3, 10, 'Percutaneous coronary intervention', '415070008'), (3, 25, 'Renal dialysis', '265764009'),
    (3, 40, 'Coronary artery bypass grafting', '232717009'), (3, 150, 'Transplant of kidney', '70536003'),
    (4, 0, 'Creatinine [Mass/volume] in Serum or Plasma', '2160-0'),
    (4, 1, 'Potassium [Moles/volume] in Serum or Plasma', '2823-3'),
    (4, 2, 'Sodium [Moles/volume] in Serum or Plasma', '2951-2'),
    (4, 3, 'Hemoglobin [Mass/volume] in Blood', '718-7'),
    (4, 4, 'Alanine aminotransferase [Enzymatic activity/volume] in Serum or Plasma', '1742-6')
) AS _(domain, family, name, code);

CREATE TEMP TABLE members AS
SELECT *, concept_of(domain, family, member) AS concept_id
FROM (SELECT *, unnest(range(members)) AS member FROM (SELECT *, unnest(range(families)) AS family FROM domains))
LEFT JOIN named USING (domain, family);

INSERT INTO concept BY NAME
SELECT
    concept_id,
    coalesce(name, domain_id || ' ' || family) || if(member = 0, '', ', form ' || member) AS concept_name,
    domain_id,
    vocabulary_id,
    if(member = 0, head_class, member_class) AS concept_class_id,
    'S' AS standard_concept,
    coalesce(if(member = 0, code, NULL), '99' || concept_id) AS concept_code
FROM members
UNION ALL
SELECT
    source_concept_of(concept_id), 'Source code ' || concept_id, domain_id, source_vocabulary, source_vocabulary, NULL,
    concept_id::TEXT
FROM members WHERE source_vocabulary IS NOT NULL
UNION ALL VALUES
    (0, 'No matching concept', 'Metadata', 'None', 'Undefined', NULL, 'No matching concept'),
    (8507, 'MALE', 'Gender', 'Gender', 'Gender', 'S', 'M'),
    (8532, 'FEMALE', 'Gender', 'Gender', 'Gender', 'S', 'F'),
    (8515, 'Asian', 'Race', 'Race', 'Race', 'S', '2'),
    (8516, 'Black or African American', 'Race', 'Race', 'Race', 'S', '3'),
    (8527, 'White', 'Race', 'Race', 'Race', 'S', '5'),
    (262, 'Emergency Room and Inpatient Visit', 'Visit', 'Visit', 'Visit', 'S', 'ERIP'),
    (9201, 'Inpatient Visit', 'Visit', 'Visit', 'Visit', 'S', 'IP'),
    (9202, 'Outpatient Visit', 'Visit', 'Visit', 'Visit', 'S', 'OP'),
    (9203, 'Emergency Room Visit', 'Visit', 'Visit', 'Visit', 'S', 'ER'),
    (8645, 'unit per liter', 'Unit', 'UCUM', 'Unit', 'S', '[U]/L'),
    (8713, 'gram per deciliter', 'Unit', 'UCUM', 'Unit', 'S', 'g/dL'),
    (8749, 'micromole per liter', 'Unit', 'UCUM', 'Unit', 'S', 'umol/L'),
    (8753, 'millimole per liter', 'Unit', 'UCUM', 'Unit', 'S', 'mmol/L'),
    (8840, 'milligram per deciliter', 'Unit', 'UCUM', 'Unit', 'S', 'mg/dL'),
    (32817, 'EHR', 'Type Concept', 'Type Concept', 'Type Concept', 'S', 'OMOP4976890'),
    (32902, 'Primary diagnosis', 'Condition Status', 'Condition Status', 'Condition Status', 'S', 'OMOP4976972'),
    (32908, 'Secondary diagnosis', 'Condition Status', 'Condition Status', 'Condition Status', 'S', 'OMOP4976978'),
    (4132161, 'Oral', 'Route', 'SNOMED', 'Qualifier Value', 'S', '26643006')
ORDER BY concept_id;

INSERT INTO concept_ancestor
SELECT concept_id, concept_id, 0, 0 FROM members
UNION ALL
SELECT concept_of(domain, family, 0), concept_id, if(member <= 4, 1, 2) AS levels, levels FROM members WHERE member > 0
UNION ALL
SELECT concept_of(domain, family, 1 + member % 4), concept_id, 1, 1 FROM members WHERE member > 4
UNION ALL
-- One form of lisinopril also holds hydrochlorothiazide, so it starts both arms at once.
SELECT concept_of(1, 2, 0), concept_of(1, 0, 9), 2, 2
UNION ALL
SELECT concept_id, concept_id, 0, 0 FROM concept WHERE domain_id = 'Visit'
ORDER BY 1, 2;
