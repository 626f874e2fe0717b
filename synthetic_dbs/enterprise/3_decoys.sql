-- Each of these answers a clinical question plausibly and wrongly. First the copies that are no longer refreshed.
CREATE TEMP MACRO is_in_mart(posted) AS posted < TIMESTAMP '2019-07-01';

-- Reporting mart. Medication administrations.
CREATE TABLE dm_med_admin AS SELECT *
FROM rx_admn_evnt WHERE is_in_mart(post_ts);

-- Reporting mart. Medication orders.
CREATE TABLE dm_med_order AS SELECT *
FROM rx_ordr_hdr WHERE is_in_mart(post_ts);

-- Reporting mart. Laboratory results.
CREATE TABLE dm_lab_result AS SELECT *
FROM lb_rslt_ln WHERE is_in_mart(post_ts);

-- Reporting mart. Diagnoses.
CREATE TABLE dm_diagnosis AS SELECT *
FROM hm_prob_evnt WHERE is_in_mart(post_ts);

-- Reporting mart. Procedures.
CREATE TABLE dm_procedure AS SELECT *
FROM hm_intv_evnt WHERE is_in_mart(post_ts);

-- Reporting mart. Admissions and visits.
CREATE TABLE dm_encounter AS SELECT *
FROM ec_cntc_dtl WHERE is_in_mart(post_ts);

-- Reporting mart. Deaths.
CREATE TABLE dm_death AS SELECT *
FROM rg_vtl_stts WHERE is_in_mart(post_ts);

-- Bed management. Copy of the location segments.
CREATE TABLE bd_loc_sgmt_bk AS SELECT *
FROM bd_loc_sgmt WHERE in_ts < TIMESTAMP '2020-03-01';

-- Pharmacy. Administration events, as received from the interface.
CREATE TABLE rx_admn_evnt_in AS SELECT * REPLACE (if(actn_cd = 9, 1, actn_cd) AS actn_cd)
FROM rx_admn_evnt WHERE actn_cd <> 7;

-- Laboratory. Result lines, as received from the interface.
CREATE TABLE lb_rslt_ln_in AS SELECT *
FROM lb_rslt_ln WHERE vrsn_no = 1 AND draw(rslt_sk, 'by hand', 10) > 0;

-- Health records. Problem events, as received from the interface.
CREATE TABLE hm_prob_evnt_in AS SELECT * REPLACE ('C' AS vrfy_cd)
FROM hm_prob_evnt WHERE draw(prob_sk, 'by hand', 10) > 0;

-- Billing. Charges for medications.
CREATE TABLE bl_med_chrg AS SELECT
    admn_sk AS chrg_sk, -- Surrogate key of the charge.
    cntc_sk, -- Surrogate key of the contact.
    prod_sk, -- Surrogate key of the product.
    evnt_ts - to_minutes(20 + draw(admn_sk, 'dispensed', 200)) AS svc_ts, -- Date and time of service.
    CAST(2 + prod_sk % 9000 / 100 AS DECIMAL(9, 2)) AS chrg_amt, -- Amount charged, in dollars.
FROM rx_admn_evnt WHERE actn_cd <> 4;

-- Billing. Diagnoses and procedures on claims.
CREATE TABLE bl_clm_icd AS SELECT
    prob_sk AS clm_ln_sk, -- Surrogate key of the claim line.
    cntc_sk, -- Surrogate key of the contact.
    term_sk, -- Surrogate key of the term.
    coalesce(end_ts, bgn_ts) AS svc_ts, -- Date and time of service.
FROM (FROM hm_prob_evnt UNION ALL FROM hm_intv_evnt WHERE otcm_cd = 'P') JOIN ec_cntc_dtl USING (cntc_sk);

-- Billing. Charges for laboratory tests.
CREATE TABLE bl_lab_chrg AS SELECT
    rslt_sk AS chrg_sk, -- Surrogate key of the charge.
    cntc_sk, -- Surrogate key of the contact.
    anlt_cd, -- Code of the analyte.
    CAST(rcvd_ts AS DATE) AS svc_dt, -- Date of service.
FROM lb_rslt_ln JOIN lb_spcm_hdr USING (spcm_sk) WHERE vrsn_no = 1;

-- Billing. Charges for intensive care and ward accommodation.
CREATE TABLE bl_room_chrg AS SELECT
    sgmt_sk AS chrg_sk, -- Surrogate key of the charge.
    cntc_sk, -- Surrogate key of the contact.
    unit_sk, -- Surrogate key of the unit.
    date_trunc('day', in_ts) + INTERVAL 1439 MINUTE AS from_ts, -- Start of the period charged.
    date_trunc('day', out_ts) + INTERVAL 1439 MINUTE AS thru_ts, -- End of the period charged.
FROM bd_loc_sgmt;
