CREATE MACRO hrs(n) AS to_hours(n::BIGINT);
CREATE MACRO hb(t,z,n) AS t>=z-hrs(n) AND t<z;
CREATE MACRO hbi(t,z,n) AS t>=z-hrs(n) AND t<=z;
CREATE MACRO db(t,z,n) AS t::DATE>=z::DATE-n AND t<z;
CREATE MACRO dbi(t,z,n) AS t::DATE>=z::DATE-n AND t<=z;
CREATE MACRO w(s,r) AS regexp_matches(lower(s),'\b('||r||')\b');
CREATE TABLE given AS SELECT * FROM (
 SELECT subject_id p, charttime::TIMESTAMP t, medication nm FROM emar WHERE event_txt IN ('Administered','Delayed Administered','Partial Administered','Administered Bolus from IV Drip','Administered in Other Location','Started','Delayed Started','Started in Other Location','Restarted','Applied','Applied in Other Location','Removed Existing / Applied New')
 UNION SELECT subject_id, starttime::TIMESTAMP, label FROM inputevents JOIN d_items USING(itemid))
 WHERE t IS NOT NULL AND NOT w(nm,'flush|lock|dwell|ophth|cream|ointment|crrt');
CREATE TABLE ordered AS SELECT DISTINCT subject_id p, starttime::TIMESTAMP t, drug nm FROM prescriptions WHERE starttime IS NOT NULL AND NOT w(drug,'flush|lock|dwell|ophth|cream|ointment|crrt');
CREATE TABLE lab AS SELECT DISTINCT subject_id p, charttime::TIMESTAMP t, itemid::INT i, valuenum::DOUBLE v, ref_range_upper::DOUBLE uln FROM labevents WHERE valuenum IS NOT NULL AND itemid::INT IN (50912,51006,50983,50971,50882,50931,50813,50862,51222,51265,51301,51237,50861,50878,50885,50852);
CREATE TABLE adm AS SELECT subject_id p, hadm_id h, admittime::TIMESTAMP t, dischtime::TIMESTAMP e, deathtime::TIMESTAMP died FROM admissions;
CREATE TABLE icu AS SELECT subject_id p, intime::TIMESTAMP t, outtime::TIMESTAMP e FROM icustays;
CREATE TABLE dx AS SELECT p,h,e t,icd_version::INT ver,upper(trim(icd_code)) code FROM diagnoses_icd JOIN adm ON h=hadm_id;
CREATE TABLE px AS SELECT subject_id p,chartdate::DATE t,icd_version::INT ver,upper(trim(icd_code)) code FROM procedures_icd;
CREATE MACRO icd(ver,code,r10,r9) AS (ver=10 AND regexp_matches(code,'^('||r10||')')) OR (ver=9 AND regexp_matches(code,'^('||r9||')'));
CREATE MACRO egfr(cr,age,sex) AS 142*pow(least(cr/if(sex='F',0.7,0.9),1),if(sex='F',-0.241,-0.302))*pow(greatest(cr/if(sex='F',0.7,0.9),1),-1.2)*pow(0.9938,age)*if(sex='F',1.012,1);
CREATE MACRO atleast(k,l) AS CASE WHEN len(list_filter(l,lambda x: x))>=k THEN true WHEN len(list_filter(l,lambda x: x IS NOT FALSE))<k THEN false END;
