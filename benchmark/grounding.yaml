# Source-grounding tasks. `tables` are those that a correct answer must read, with the joins to the patient and to
# drug names, codes and units. They are model-labelled from each hospital's design, not taken from a run.

- hospital: simple
  words: Aged 65 or older
  tables: [patients]
- hospital: simple
  words: At least 365 days of prior observation
  tables: [registrations]
- hospital: simple
  words: In hospital at time zero
  tables: [admissions]
- hospital: simple
  words: In the ICU at time zero
  tables: [visits]
- hospital: simple
  words: Heparin given in the 7 days before time zero
  tables: [medication_doses]
- hospital: simple
  words: Clopidogrel ordered in the 30 days before time zero
  tables: [medication_orders]
- hospital: simple
  words: Any potassium above 5.5 mEq/L in the 48 hours before time zero
  tables: [lab_results]
- hospital: simple
  words: Most recent eGFR below 30 mL/min/1.73 m2 in the 90 days before time zero
  tables: [lab_results, patients]
- hospital: simple
  words: History of heart failure (ICD-10 I50; ICD-9 428)
  tables: [diagnoses]
- hospital: simple
  words: Dialysis (ICD-10-PCS 5A1D; ICD-9 procedure 39.95) during the index admission
  tables: [procedures, admissions]

- hospital: clinical
  words: Women aged 50 to 75
  tables: [patient]
- hospital: clinical
  words: At least 180 days of prior observation
  tables: [panel_enrollment]
- hospital: clinical
  words: Two or more hospital admissions in the year before time zero
  tables: [encounter]
- hospital: clinical
  words: An emergency department visit in the 30 days before time zero
  tables: [encounter]
- hospital: clinical
  words: In the ICU at time zero
  tables: [unit_stay, care_unit]
- hospital: clinical
  words: Vancomycin given in the 48 hours before time zero
  tables: [med_administration, formulary]
- hospital: clinical
  words: Furosemide given on at least 2 different days in the 30 days before time zero
  tables: [med_administration, formulary]
- hospital: clinical
  words: Morphine given during the index admission
  tables: [med_administration, formulary, encounter]
- hospital: clinical
  words: Metformin prescribed in the 180 days before time zero
  tables: [med_order, formulary]
- hospital: clinical
  words: Any NSAID ordered in the 30 days before time zero
  tables: [med_order, formulary]
- hospital: clinical
  words: Any glucose above 10 mmol/L in the 24 hours before time zero
  tables: [lab_result]
- hospital: clinical
  words: ALT or AST above 3 x ULN in the 72 hours before time zero
  tables: [lab_result]
- hospital: clinical
  words: At least one platelet count in the 48 hours before time zero
  tables: [lab_result]
- hospital: clinical
  words: Most recent eGFR of at least 45 mL/min/1.73 m2 in the 365 days before time zero
  tables: [lab_result, patient]
- hospital: clinical
  words: History of liver disease (ICD-10 K70-K77; ICD-9 570-573)
  tables: [diagnosis, diagnosis_term]
- hospital: clinical
  words: Sepsis (ICD-10 A40-A41; ICD-9 038) in the 7 days before time zero
  tables: [diagnosis, diagnosis_term]
- hospital: clinical
  words: Mechanical ventilation (ICD-10-PCS 5A19; ICD-9 procedure 96.7) in the 24 hours before time zero
  tables: [procedure_log, procedure_term]
- hospital: clinical
  words: If female, then no warfarin given in the 30 days before time zero
  tables: [patient, med_administration, formulary]

- hospital: federated
  words: Aged 18 or older
  tables: [mpi_person]
- hospital: federated
  words: Male
  tables: [mpi_person]
- hospital: federated
  words: At least 365 days of prior observation
  tables: [pop_attribution, mpi_merge]
- hospital: federated
  words: In hospital at time zero
  tables: [legacy_visit, ehr_encounter, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: A hospital admission in the 90 days before time zero
  tables: [legacy_visit, ehr_encounter, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: An outpatient visit in the 365 days before time zero
  tables: [legacy_visit, ehr_encounter, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: At least 2 emergency department visits in the 180 days before time zero
  tables: [legacy_visit, ehr_encounter, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: In the ICU at time zero
  tables: [icu_episode, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Enoxaparin given in the 24 hours before time zero
  tables: [legacy_mar, legacy_drug, ehr_med_admin, ehr_medication, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Any proton pump inhibitor given in the 30 days before time zero
  tables: [legacy_mar, legacy_drug, ehr_med_admin, ehr_medication, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Aspirin or clopidogrel administered in the 7 days before time zero
  tables: [legacy_mar, legacy_drug, ehr_med_admin, ehr_medication, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Hydrocortisone given during the index admission
  tables: [legacy_mar, legacy_drug, ehr_med_admin, ehr_medication, mpi_crosswalk, mpi_merge, legacy_visit, ehr_encounter]
- hospital: federated
  words: Spironolactone ordered in the 90 days before time zero
  tables: [legacy_rx, legacy_drug, ehr_med_request, ehr_medication, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Rivaroxaban or dabigatran prescribed in the 30 days before time zero
  tables: [legacy_rx, legacy_drug, ehr_med_request, ehr_medication, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Most recent hemoglobin below 8 g/dL in the 7 days before time zero
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Highest lactate above 4 mmol/L in the 24 hours before time zero
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: A rise in creatinine of at least 0.3 mg/dL within 48 hours, in the 7 days before time zero
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Most recent HbA1c between 7% and 10% in the 180 days before time zero
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Any total bilirubin above 2 mg/dL during the index admission
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge, legacy_visit, ehr_encounter]
- hospital: federated
  words: Most recent eGFR below 60 mL/min/1.73 m2 in the 90 days before time zero
  tables: [lis1_result, lis1_test, lis2_result, mpi_crosswalk, mpi_merge, mpi_person]
- hospital: federated
  words: History of stroke (ICD-10 I63; ICD-9 434)
  tables: [legacy_abstract, ehr_condition, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Myocardial infarction (ICD-10 I21) in the 30 days before time zero
  tables: [legacy_abstract, ehr_condition, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: History of diabetes (ICD-9 250)
  tables: [legacy_abstract, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Pneumonia (ICD-10 J12-J18; ICD-9 480-486) during the index admission
  tables: [legacy_abstract, ehr_condition, mpi_crosswalk, mpi_merge, legacy_visit, ehr_encounter]
- hospital: federated
  words: Joint replacement (ICD-10-PCS 0SR; ICD-9 procedure 81.5) in the 7 days before time zero
  tables: [legacy_abstract, ehr_procedure, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: History of valve replacement (ICD-10-PCS 02RF, 02RG; ICD-9 procedure 35.2)
  tables: [legacy_abstract, ehr_procedure, mpi_crosswalk, mpi_merge]
- hospital: federated
  words: Insulin given in the 24 hours before time zero, or any glucose below 4 mmol/L in the 24 hours before time zero
  tables: [legacy_mar, legacy_drug, ehr_med_admin, ehr_medication, mpi_crosswalk, mpi_merge, lis1_result, lis1_test, lis2_result]

- hospital: enterprise
  words: Aged 80 or older
  tables: [rg_prsn_mstr]
- hospital: enterprise
  words: Men aged 40 to 70
  tables: [rg_prsn_mstr]
- hospital: enterprise
  words: At least 730 days of prior observation
  tables: [rg_enrl_spn, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: In hospital at time zero
  tables: [ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Three or more hospital admissions in the 2 years before time zero
  tables: [ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: An emergency department visit in the 7 days before time zero
  tables: [ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: At least 2 outpatient visits in the year before time zero
  tables: [ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: In the ICU at time zero
  tables: [bd_loc_sgmt, bd_unit_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: An ICU admission in the 30 days before time zero
  tables: [bd_loc_sgmt, bd_unit_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Heparin given in the 7 days before time zero
  tables: [rx_admn_evnt, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Norepinephrine or vasopressin given in the 6 hours before time zero
  tables: [rx_admn_evnt, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Any opioid given in the 24 hours before time zero
  tables: [rx_admn_evnt, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Lorazepam given on at least 2 different days in the week before time zero
  tables: [rx_admn_evnt, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Ceftriaxone given during the index admission
  tables: [rx_admn_evnt, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Apixaban ordered in the 30 days before time zero
  tables: [rx_ordr_hdr, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Any statin prescribed in the 365 days before time zero
  tables: [rx_ordr_hdr, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Levothyroxine ordered before time zero
  tables: [rx_ordr_hdr, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Any platelet count below 50 x 10^9/L in the 48 hours before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Most recent INR above 1.5 in the 24 hours before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Lowest sodium below 130 mEq/L in the 7 days before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Mean glucose above 180 mg/dL in the 24 hours before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: ALT above 3 x ULN in the 90 days before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Any CRP above 100 mg/L during the index admission
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: At least one white cell count in the 48 hours before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Most recent eGFR below 30 mL/min/1.73 m2 in the 7 days before time zero
  tables: [lb_rslt_ln, lb_spcm_hdr, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: History of atrial fibrillation (ICD-10 I48; ICD-9 427.3)
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Gastrointestinal bleeding (ICD-10 K92.0-K92.2; ICD-9 578) in the 90 days before time zero
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: History of dementia (ICD-10 F03, G30)
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Delirium (ICD-10 F05; ICD-9 293.0) during the index admission
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Dialysis (ICD-10-PCS 5A1D; ICD-9 procedure 39.95) from day -30 to day 0
  tables: [hm_intv_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: Red cell transfusion (ICD-10-PCS 30233N1; ICD-9 procedure 99.04) in the 48 hours before time zero
  tables: [hm_intv_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr]
- hospital: enterprise
  words: History of epilepsy (ICD-10 G40; ICD-9 345), or lorazepam given in the 30 days before time zero
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr, rx_admn_evnt, rx_prod_dim]
- hospital: enterprise
  words: History of kidney disease (ICD-10 N18; ICD-9 585), or any creatinine above 2 mg/dL in the 30 days before time zero
  tables: [hm_prob_evnt, hm_term_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr, lb_rslt_ln, lb_spcm_hdr]
- hospital: enterprise
  words: In the ICU at time zero, and any lactate above 2 mmol/L in the 24 hours before time zero
  tables: [bd_loc_sgmt, bd_unit_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr, lb_rslt_ln, lb_spcm_hdr]
- hospital: enterprise
  words: Warfarin ordered in the 90 days before time zero, or history of valve replacement (ICD-10-PCS 02RF, 02RG)
  tables: [rx_ordr_hdr, rx_prod_dim, ec_cntc_dtl, ec_epsd_hdr, rg_chrt_xref, rg_prsn_mstr, hm_intv_evnt, hm_term_dim]
