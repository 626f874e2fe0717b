-- Pharmacy. Products.
CREATE TABLE rx_prod_dim AS SELECT
    code AS prod_sk, -- Surrogate key of the product. {PRIMARY KEY}
    replace(label, ' / ', '-') AS gnrc_nm, -- Generic name and form.
    if(route = 'line care', 'S', 'M') AS prod_cls, -- Class: M medication, S supply.
FROM product;

-- Pharmacy. Order header.
CREATE TABLE rx_ordr_hdr AS SELECT
    n AS ordr_sk, -- Surrogate key of the order.
    contact AS cntc_sk, -- Surrogate key of the contact.
    product AS prod_sk, -- Surrogate key of the product.
    if(sort = 'mistake', 90, pick(n, 'status', [30, 30, 40])) AS ordr_stts, -- Status: 30 completed, 40 stopped, 90 void.
    time AS evnt_ts, -- Date and time of the order.
    entered AS post_ts, -- When the row was posted.
    staff_for(n) AS stf_no, -- Staff number of the prescriber.
FROM with_contact(drug_order);

-- Pharmacy. Administration actions.
CREATE TABLE rx_actn_dim AS SELECT
    code AS actn_cd, -- Code of the action.
    name AS actn_dsc, -- The action in words.
FROM (VALUES
    (1, 'Given'), (2, 'Refused'), (3, 'Held'), (4, 'Cancelled'), (6, 'Given, witnessed'), (7, 'Given off schedule'),
    (9, 'Reversed')
) AS actions(code, name);

-- Pharmacy. Administration events.
CREATE TABLE rx_admn_evnt AS SELECT
    n AS admn_sk, -- Surrogate key of the event.
    order_n AS ordr_sk, -- Surrogate key of the order.
    contact AS cntc_sk, -- Surrogate key of the contact.
    product AS prod_sk, -- Surrogate key of the product.
    CASE outcome WHEN 'given' THEN pick(n, 'action', [1, 1, 1, 1, 6, 7])
        WHEN 'refused' THEN 2 WHEN 'held' THEN 3 WHEN 'cancelled' THEN 4 ELSE 9 END AS actn_cd, -- Code of the action.
    time AS evnt_ts, -- Date and time of the action.
    entered AS post_ts, -- When the row was posted.
    staff_for(n) AS stf_no, -- Staff number of the nurse.
FROM with_contact(charting);

-- Laboratory. Analytes.
CREATE TABLE lb_anlt_dim AS SELECT
    CAST(740000 + n * 7919 % 9973 AS TEXT) AS anlt_cd, -- Code of the analyte. {PRIMARY KEY}
    upper(label) AS anlt_nm, -- Name of the analyte.
    CASE specimen WHEN 'blood' THEN 'BLD' WHEN 'urine' THEN 'UR' ELSE 'FLU' END AS mtrx_cd, -- Matrix: BLD, UR or FLU.
FROM assay;

CREATE TEMP TABLE sampled_result AS
SELECT r.*, dense_rank() OVER (ORDER BY time, contact, specimen) AS sample,
FROM with_contact(mixed_result) r JOIN assay a ON a.n = r.assay;

-- Laboratory. Specimen header.
CREATE TABLE lb_spcm_hdr AS SELECT
    sample AS spcm_sk, -- Surrogate key of the specimen.
    contact AS cntc_sk, -- Surrogate key of the contact.
    time AS coll_ts, -- When the specimen was collected.
    min(entered) - INTERVAL 2 MINUTE AS rcvd_ts, -- When the laboratory received it.
FROM sampled_result GROUP BY sample, contact, time;

-- Laboratory. Result lines, with one row for each version.
CREATE TABLE lb_rslt_ln AS SELECT
    n AS rslt_sk, -- Surrogate key of the result.
    version AS vrsn_no, -- Version, from 1.
    sample AS spcm_sk, -- Surrogate key of the specimen.
    CAST(740000 + assay * 7919 % 9973 AS TEXT) AS anlt_cd, -- Code of the analyte.
    comparator AS oprt_cd, -- < or > for a result outside the measuring range.
    if(version = 1, coalesce(wrong_value, value), value) AS nmrc_val, -- The number.
    nullif(unit, '') AS uom_cd, -- Unit of the number and of the range.
    upper_limit AS ref_hi, -- Upper limit of the reference range.
    CASE WHEN version = 1 THEN 'F' WHEN sort = 'mistake' THEN 'X' ELSE 'C' END
        AS rslt_stts, -- Status: F final, C corrected, X withdrawn.
    entered + to_hours(version - 1) AS post_ts, -- When this version was posted.
FROM sampled_result, (VALUES (1), (2)) AS versions(version)
WHERE version = 1 OR sort = 'mistake' OR wrong_value IS NOT NULL;

-- Health records. Clinical terms.
CREATE TABLE hm_term_dim AS SELECT
    term AS term_sk, -- Surrogate key of the term. {PRIMARY KEY}
    CASE system WHEN 'ICD9CM' THEN 'D9' WHEN 'ICD10CM' THEN 'D0' WHEN 'ICD9Proc' THEN 'P9' ELSE 'P0' END
        AS cd_set, -- Code set: D9 ICD-9-CM, D0 ICD-10-CM, P9 ICD-9 procedures, P0 ICD-10-PCS.
    code AS ref_cd, -- Code in that set.
    title AS term_dsc, -- The term in words.
FROM term;

-- Health records. Problem events.
CREATE TABLE hm_prob_evnt AS SELECT
    n AS prob_sk, -- Surrogate key of the event.
    contact AS cntc_sk, -- Surrogate key of the contact.
    term AS term_sk, -- Surrogate key of the term.
    if(is_real, 'C', 'R') AS vrfy_cd, -- Verification: C confirmed, R refuted.
    time AS evnt_ts, -- When the diagnosis was made.
    entered AS post_ts, -- When the row was posted.
FROM with_contact(coded) WHERE kind = 'diagnosis';

-- Health records. Intervention events.
CREATE TABLE hm_intv_evnt AS SELECT
    n AS intv_sk, -- Surrogate key of the event.
    contact AS cntc_sk, -- Surrogate key of the contact.
    term AS term_sk, -- Surrogate key of the term.
    if(is_real, 'P', 'N') AS otcm_cd, -- Outcome: P performed, N not performed.
    time AS evnt_ts, -- When the procedure began, or was to begin.
    entered AS post_ts, -- When the row was posted.
FROM with_contact(coded) WHERE kind = 'procedure';

-- Health records. Note text.
CREATE TABLE hm_note_txt AS SELECT
    n AS note_sk, -- Surrogate key of the note.
    2 * stay AS cntc_sk, -- Surrogate key of the contact.
    time AS sgn_ts, -- Date and time of signing.
    text AS note_txt, -- The note, as free text.
FROM note;
