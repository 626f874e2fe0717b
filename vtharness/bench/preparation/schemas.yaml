# How sites store the clinic's records. Each table has its name, then its columns in the order of schemas.py's ROLES.
plain:
  storage: csv
  patients: [patients, patient_id, sex, birth_date]
  encounters: [encounters, encounter_id, patient_id, admit_time, discharge_time, patient_class]
  labs: [labs, lab_id, patient_id, encounter_id, collected_at, entered_at, test_name, value, unit, ref_low, ref_high, note]
abbreviated:
  storage: parquet
  patients: [subjects, subject_id, gender, dob]
  encounters: [adm, hadm_id, subject_id, admittime, dischtime, adm_type]
  labs: [lab_events, row_id, subject_id, hadm_id, charttime, storetime, label, valuenum, valueuom, ref_range_lower,
         ref_range_upper, comments]
warehouse:
  storage: duckdb
  patients: [PATIENT, PAT_ID, SEX, BIRTH_DATE]
  encounters: [PAT_ENC_HSP, PAT_ENC_CSN_ID, PAT_ID, HOSP_ADMSN_TIME, HOSP_DISCH_TIME, ADT_PAT_CLASS]
  labs: [ORDER_RESULTS, RESULT_ID, PAT_ID, PAT_ENC_CSN_ID, SPECIMN_TAKEN_TIME, RESULT_TIME, COMPONENT_NAME,
         ORD_NUM_VALUE, REFERENCE_UNIT, REFERENCE_LOW, REFERENCE_HIGH, COMPONENT_COMMENT]
spreadsheet:
  storage: csv
  patients: [Patients, Patient ID, Sex, Date of Birth]
  encounters: [Visits, Visit No, Patient ID, Arrival Time, Departure Time, Visit Type]
  labs: [Lab Results, Result No, Patient ID, Visit No, Collected, Reported, Test Name, Result, Units, Normal Low,
         Normal High, Comment]
german:
  storage: parquet
  patients: [patienten, patient_nr, geschlecht, geburtsdatum]
  encounters: [faelle, fall_nr, patient_nr, aufnahme, entlassung, fallart]
  labs: [laborwerte, befund_nr, patient_nr, fall_nr, abnahme, freigabe, parameter, wert, einheit, norm_unten, norm_oben,
         kommentar]
cryptic:
  storage: duckdb
  patients: [z01, z01_k, z01_a, z01_b]
  encounters: [z07, z07_k, z07_p, z07_d1, z07_d2, z07_c]
  labs: [z12, z12_k, z12_p, z12_v, z12_d1, z12_d2, z12_n, z12_q, z12_u, z12_q1, z12_q2, z12_t]
