-- A row for each coding, with the short name of its system.
CREATE OR REPLACE VIEW coded AS SELECT *, unnest(codings) AS coding FROM flat WHERE left_out IS NULL;

CREATE OR REPLACE TABLE systems AS
SELECT system_uri, CASE
    WHEN uri IN ('loinc.org', 'urn:oid:2.16.840.1.113883.6.1') THEN 'LOINC'
    WHEN starts_with(uri, 'snomed.info/sct') OR uri = 'urn:oid:2.16.840.1.113883.6.96' THEN 'SNOMED'
    WHEN uri IN ('www.nlm.nih.gov/research/umls/rxnorm', 'urn:oid:2.16.840.1.113883.6.88') THEN 'RxNorm'
    WHEN uri IN ('www.ama-assn.org/go/cpt', 'urn:oid:2.16.840.1.113883.6.12') THEN 'CPT4'
    WHEN uri IN ('hl7.org/fhir/sid/icd-10-cm', 'hl7.org/fhir/sid/icd-10', 'urn:oid:2.16.840.1.113883.6.90',
        'urn:oid:2.16.840.1.113883.6.3') THEN 'ICD10CM'
    WHEN uri IN ('www.cms.gov/medicare/coding/icd10', 'hl7.org/fhir/sid/icd-10-pcs', 'urn:oid:2.16.840.1.113883.6.4')
        THEN 'ICD10PCS'
    WHEN uri IN ('hl7.org/fhir/sid/icd-9-cm/procedure', 'urn:oid:2.16.840.1.113883.6.104') THEN 'ICD9Proc'
    WHEN uri IN ('hl7.org/fhir/sid/icd-9-cm/diagnosis', 'urn:oid:2.16.840.1.113883.6.103') THEN 'ICD9CM'
    WHEN uri IN ('hl7.org/fhir/sid/icd-9-cm', 'terminology.hl7.org/codesystem/icd9cm', 'urn:oid:2.16.840.1.113883.6.2')
        THEN CASE WHEN '$type' = 'Procedure' THEN 'ICD9Proc' ELSE 'ICD9CM' END
    ELSE 'local' END AS system
FROM (
    SELECT system_uri, regexp_replace(lower(system_uri), '^https?://|/$', '', 'g') AS uri
    FROM (SELECT DISTINCT coding.system AS system_uri FROM coded));

CREATE OR REPLACE VIEW ${table}_rows AS
SELECT *, coding.code, coalesce(drug_name, coding.display, text) AS name, moment.time, moment.earliest, moment.latest,
    list_has_any(list_transform(codings, lambda one: one.system), loinc) AS has_loinc
FROM coded CROSS JOIN (SELECT coalesce(list(system_uri), []) AS loinc FROM systems WHERE system = 'LOINC')
LEFT JOIN systems ON system_uri IS NOT DISTINCT FROM coding.system AND coding.code IS NOT NULL;

INSERT INTO notes SELECT '$type', in_utc(moment.time) AS note, count(DISTINCT id) FROM flat
WHERE left_out IS NULL AND note IS NOT NULL GROUP BY note;

-- Drugs are found by name.
INSERT INTO notes SELECT '$type', note, count(*) FROM (
    SELECT CASE WHEN count(system) = 0 THEN 'with no code, which only a name can find'
        WHEN bool_and(system = 'local') THEN 'with only a local code, which only a skill or a definition can find'
        WHEN bool_and(system IN ('local', 'SNOMED'))
            THEN 'coded only in SNOMED CT, which no ICD code finds, nor a broader SNOMED code' END AS note
    FROM ${table}_rows WHERE NOT starts_with('$type', 'Medication') GROUP BY id
) WHERE note IS NOT NULL GROUP BY note;
