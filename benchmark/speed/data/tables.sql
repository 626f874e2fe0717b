-- The clinical and vocabulary tables of OMOP 5.4 that the comparison fills, with all their columns.
CREATE TABLE concept (
    concept_id INTEGER, concept_name TEXT, domain_id TEXT, vocabulary_id TEXT, concept_class_id TEXT,
    standard_concept TEXT, concept_code TEXT, valid_start_date DATE DEFAULT '1970-01-01',
    valid_end_date DATE DEFAULT '2099-12-31', invalid_reason TEXT
);
CREATE TABLE concept_ancestor (
    ancestor_concept_id INTEGER, descendant_concept_id INTEGER, min_levels_of_separation INTEGER,
    max_levels_of_separation INTEGER
);
CREATE TABLE person (
    person_id BIGINT, gender_concept_id INTEGER, year_of_birth INTEGER, month_of_birth INTEGER, day_of_birth INTEGER,
    birth_datetime TIMESTAMP, race_concept_id INTEGER, ethnicity_concept_id INTEGER, location_id BIGINT,
    provider_id BIGINT, care_site_id BIGINT, person_source_value TEXT, gender_source_value TEXT,
    gender_source_concept_id INTEGER, race_source_value TEXT, race_source_concept_id INTEGER,
    ethnicity_source_value TEXT, ethnicity_source_concept_id INTEGER
);
CREATE TABLE observation_period (
    observation_period_id BIGINT, person_id BIGINT, observation_period_start_date DATE,
    observation_period_end_date DATE, period_type_concept_id INTEGER DEFAULT 32817
);
CREATE TABLE death (
    person_id BIGINT, death_date DATE, death_datetime TIMESTAMP, death_type_concept_id INTEGER DEFAULT 32817,
    cause_concept_id INTEGER, cause_source_value TEXT, cause_source_concept_id INTEGER
);
CREATE TABLE visit_occurrence (
    visit_occurrence_id BIGINT, person_id BIGINT, visit_concept_id INTEGER, visit_start_date DATE,
    visit_start_datetime TIMESTAMP, visit_end_date DATE, visit_end_datetime TIMESTAMP,
    visit_type_concept_id INTEGER DEFAULT 32817, provider_id BIGINT, care_site_id BIGINT, visit_source_value TEXT,
    visit_source_concept_id INTEGER DEFAULT 0, admitted_from_concept_id INTEGER, admitted_from_source_value TEXT,
    discharged_to_concept_id INTEGER, discharged_to_source_value TEXT, preceding_visit_occurrence_id BIGINT
);
CREATE TABLE condition_occurrence (
    condition_occurrence_id BIGINT, person_id BIGINT, condition_concept_id INTEGER, condition_start_date DATE,
    condition_start_datetime TIMESTAMP, condition_end_date DATE, condition_end_datetime TIMESTAMP,
    condition_type_concept_id INTEGER DEFAULT 32817, condition_status_concept_id INTEGER, stop_reason TEXT,
    provider_id BIGINT, visit_occurrence_id BIGINT, visit_detail_id BIGINT, condition_source_value TEXT,
    condition_source_concept_id INTEGER, condition_status_source_value TEXT
);
CREATE TABLE drug_exposure (
    drug_exposure_id BIGINT, person_id BIGINT, drug_concept_id INTEGER, drug_exposure_start_date DATE,
    drug_exposure_start_datetime TIMESTAMP, drug_exposure_end_date DATE, drug_exposure_end_datetime TIMESTAMP,
    verbatim_end_date DATE, drug_type_concept_id INTEGER DEFAULT 32817, stop_reason TEXT, refills INTEGER,
    quantity DOUBLE, days_supply INTEGER, sig TEXT, route_concept_id INTEGER, lot_number TEXT, provider_id BIGINT,
    visit_occurrence_id BIGINT, visit_detail_id BIGINT, drug_source_value TEXT, drug_source_concept_id INTEGER,
    route_source_value TEXT, dose_unit_source_value TEXT
);
CREATE TABLE procedure_occurrence (
    procedure_occurrence_id BIGINT, person_id BIGINT, procedure_concept_id INTEGER, procedure_date DATE,
    procedure_datetime TIMESTAMP, procedure_end_date DATE, procedure_end_datetime TIMESTAMP,
    procedure_type_concept_id INTEGER DEFAULT 32817, modifier_concept_id INTEGER, quantity INTEGER,
    provider_id BIGINT, visit_occurrence_id BIGINT, visit_detail_id BIGINT, procedure_source_value TEXT,
    procedure_source_concept_id INTEGER, modifier_source_value TEXT
);
CREATE TABLE measurement (
    measurement_id BIGINT, person_id BIGINT, measurement_concept_id INTEGER, measurement_date DATE,
    measurement_datetime TIMESTAMP, measurement_time TEXT, measurement_type_concept_id INTEGER DEFAULT 32817,
    operator_concept_id INTEGER, value_as_number DOUBLE, value_as_concept_id INTEGER, unit_concept_id INTEGER,
    range_low DOUBLE, range_high DOUBLE, provider_id BIGINT, visit_occurrence_id BIGINT, visit_detail_id BIGINT,
    measurement_source_value TEXT, measurement_source_concept_id INTEGER, unit_source_value TEXT,
    unit_source_concept_id INTEGER, value_source_value TEXT, measurement_event_id BIGINT,
    meas_event_field_concept_id INTEGER
);
