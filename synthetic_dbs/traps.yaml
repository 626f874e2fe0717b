# Plausible wrong solutions. Each is an edit to one skill of the hospital's pack: every `old` becomes its `new`.
- name: orders for doses
  hospital: simple
  skill: simple-medications
  replace:
    - {old: "table: medication_doses", new: "table: medication_orders"}
    - {old: "time: given_at", new: "time: ordered_at"}
    - {old: "source_row: dose_id", new: "source_row: order_id"}
- name: bounds read as numbers
  hospital: simple
  skill: simple-labs
  replace: [{old: "      comparator: comparator\n", new: ""}]

- name: refused doses counted
  hospital: clinical
  skill: clinical-doses
  replace: [{old: "action_code IN ('GIV', 'LAT', 'NEW')", new: "action_code <> 'ERR'"}]
- name: entry time of doses
  hospital: clinical
  skill: clinical-doses
  replace: [{old: "time: action_time", new: "time: charted_time"}]
- name: entry time of results
  hospital: clinical
  skill: clinical-labs
  replace: [{old: "time: collected_time", new: "time: resulted_time"}]
- name: flushes counted
  hospital: clinical
  skill: clinical-formulary
  replace: [{old: "not_drug_words: [flush]", new: "not_drug_words: []"}]
- name: units ignored
  hospital: clinical
  skill: clinical-labs
  replace: [{old: "      unit: result_unit\n", new: ""}]
- name: urine tests counted
  hospital: clinical
  skill: clinical-labs
  replace:
    - {old: "glucose: {codes: [3084]", new: "glucose: {codes: [3084, 3087]"}
    - {old: "creatinine: {codes: [3074]", new: "creatinine: {codes: [3074, 3023]"}
- name: ruled-out diagnoses counted
  hospital: clinical
  skill: clinical-diagnoses
  replace: [{old: "      - where: certainty = 'confirmed'\n", new: ""}]
- name: cancelled encounters counted
  hospital: clinical
  skill: clinical-encounters
  replace: [{old: "    steps: [{where: enc_status <> 'cancelled'}]\n", new: ""}]
- name: ICU by name
  hospital: clinical
  skill: clinical-intensive-care
  replace: [{old: "care_unit.care_level = 'intensive'", new: "care_unit.unit_name LIKE '%ICU%'"}]

- name: unmerged ids
  hospital: federated
  skill: federated-doses
  replace: [{old: "COALESCE(mpi_merge.surviving_id, mpi_crosswalk.enterprise_id)", new: mpi_crosswalk.enterprise_id}]
- name: wrong id system
  hospital: federated
  skill: federated-labs
  replace: [{old: "id_system = 'LAB'", new: "id_system = 'EHR'"}]
- name: one era only
  hospital: federated
  skill: federated-doses
  replace: [{old: "where: omit_reason IS NULL AND void_flag = 'N'", new: "where: 1 = 0"}]
- name: voided doses counted
  hospital: federated
  skill: federated-doses
  replace:
    - {old: "omit_reason IS NULL AND void_flag = 'N'", new: omit_reason IS NULL}
    - {old: "      - {latest: version_no, per: [admin_no]}\n", new: ""}
- name: superseded results counted
  hospital: federated
  skill: federated-labs
  replace:
    - {old: "line_status = 'A'", new: "line_status <> 'V'"}
    - {old: "      - {latest: version_no, per: [result_no]}\n", new: ""}
- name: withdrawn death notices counted
  hospital: federated
  skill: federated-deaths
  replace: [{old: "      - where: withdrawn_at IS NULL\n", new: ""}]

- name: stale copy of doses
  hospital: enterprise
  skill: enterprise-doses
  replace: [{old: "table: rx_admn_evnt", new: "table: dm_med_admin"}]
- name: stale copy of results
  hospital: enterprise
  skill: enterprise-labs
  replace: [{old: "table: lb_rslt_ln", new: "table: dm_lab_result"}]
- name: staging table of doses
  hospital: enterprise
  skill: enterprise-doses
  replace: [{old: "table: rx_admn_evnt", new: "table: rx_admn_evnt_in"}]
- name: staging table of results
  hospital: enterprise
  skill: enterprise-labs
  replace: [{old: "table: lb_rslt_ln", new: "table: lb_rslt_ln_in"}]
- name: charges for doses
  hospital: enterprise
  skill: enterprise-doses
  replace:
    - {old: "table: rx_admn_evnt", new: "table: bl_med_chrg"}
    - {old: "      - where: actn_cd IN (1, 6, 7)\n", new: ""}
    - {old: "time: evnt_ts", new: "time: svc_ts"}
    - {old: "source_row: admn_sk", new: "source_row: chrg_sk"}
- name: claims for diagnoses
  hospital: enterprise
  skill: enterprise-diagnoses
  replace:
    - {old: "table: hm_prob_evnt", new: "table: bl_clm_icd"}
    - {old: "where: vrfy_cd = 'C'", new: "where: hm_term_dim.cd_set LIKE 'D%'"}
    - {old: "time: evnt_ts", new: "time: svc_ts"}
    - {old: "source_row: prob_sk", new: "source_row: clm_ln_sk"}
- name: mailing list for observation
  hospital: enterprise
  skill: enterprise-observation
  replace: [{old: "where: spn_typ = 'CR'", new: "where: spn_typ = 'ML'"}]
