-- A window is a closed interval {lo, hi}; an open end is moved by one microsecond. z is time zero.
create macro eps() as interval 1 microsecond;
create macro day0(z) as z::date::timestamp;
create macro win(x, y) as {'lo': x::timestamp, 'hi': y::timestamp};
create macro ever_before(z) as win('1000-01-01', z - eps());
create macro ever_upto(z) as win('1000-01-01', z);
create macro hours_before(z, n) as win(z - to_hours(n), z - eps());
create macro hours_upto(z, n) as win(z - to_hours(n), z);
create macro hours_after(z, n) as win(z + eps(), z + to_hours(n));
create macro days_before(z, n) as win(day0(z) - to_days(n), z - eps());
create macro days_upto(z, n) as win(day0(z) - to_days(n), z);
create macro days_after(z, n) as win(z + eps(), day0(z) + to_days(n + 1) - eps());
create macro months_before(z, n) as win(day0(z) - to_months(n), z - eps());
create macro months_upto(z, n) as win(day0(z) - to_months(n), z);
create macro day_range(z, x, y) as win(day0(z) + to_days(x), day0(z) + to_days(y + 1) - eps());
create macro inw(x, w) as x between struct_extract(w, 'lo') and struct_extract(w, 'hi');
create macro at_least(k, xs) as case when len(list_filter(xs, lambda x: x is true)) >= k then true
  when len(list_filter(xs, lambda x: x is not false)) < k then false end;
create table pt as select subject_id pid, gender, anchor_age::int - anchor_year::int age_off, dod::date dod from patients;
create table adm as select subject_id pid, hadm_id, admittime::timestamp s, dischtime::timestamp e, deathtime::timestamp died from admissions;
create table icu as select subject_id pid, intime::timestamp s, outtime::timestamp e from icustays;
create table drug as select distinct * from (
  select subject_id pid, 'given' kind, lower(medication) nm, charttime::timestamp t from emar
  where event_txt in ('Administered','Delayed Administered','Partial Administered','Administered Bolus from IV Drip',
    'Administered in Other Location','Started','Delayed Started','Started in Other Location','Restarted','Applied',
    'Applied in Other Location','Removed Existing / Applied New')
  union all select subject_id, 'given', lower(label), starttime::timestamp from inputevents join d_items using (itemid)
  union all select subject_id, 'ordered', lower(drug), starttime::timestamp from prescriptions)
  where t is not null and not regexp_matches(nm, '\b(flush|lock|dwell|ophth|cream|ointment|crrt)\b');
create table drug_word as select distinct pid, kind, t, unnest(regexp_extract_all(nm, '[a-z0-9]+')) word from drug;
create table lab as select distinct subject_id pid, a, charttime::timestamp t, valuenum::double v, ref_range_upper::double uln
  from labevents join (values ('50912','creatinine'),('51006','bun'),('50983','sodium'),('50971','potassium'),
    ('50882','bicarbonate'),('50931','glucose'),('50813','lactate'),('50862','albumin'),('51222','hemoglobin'),
    ('51265','platelets'),('51301','wbc'),('51237','inr'),('50861','alt'),('50878','ast'),('50885','bilirubin'),
    ('50852','hba1c')) i(itemid, a) using (itemid) where valuenum is not null;
create table dx as select pid, hadm_id, icd_version ver, upper(trim(icd_code)) code, e t from diagnoses_icd join adm using (hadm_id);
create table px as select subject_id pid, hadm_id, icd_version ver, upper(trim(icd_code)) code, chartdate::timestamp t from procedures_icd;

create macro age_at(p, z) as (select age_off + year(z) from pt where pid = p);
create macro female(p) as (select gender = 'F' from pt where pid = p);
create macro in_icu(p, z) as exists (select 1 from icu where pid = p and s <= z and (e is null or z <= e));
create macro in_hospital(p, z) as exists (select 1 from adm where pid = p and s <= z and (e is null or z <= e));
create macro index_adm(p, z) as (select first(hadm_id order by s desc, e desc) from adm where pid = p and s <= z and (e is null or z <= e));
create macro n_adm(p, w) as (select count(distinct s) from adm where pid = p and inw(s, w));
create macro n_icu(p, w) as (select count(distinct s) from icu where pid = p and inw(s, w));
create macro drug_days(p, k, names, w) as (select count(distinct t::date) from drug_word where pid = p and kind = k and list_contains(names, word) and inw(t, w));
create macro given(p, names, w) as drug_days(p, 'given', names, w) > 0;
create macro ordered(p, names, w) as drug_days(p, 'ordered', names, w) > 0;
-- r10 and r9 are regular expressions for the start of a code
create macro coded(vv, cc, r10, r9) as regexp_matches(cc, '^(' || case vv when '10' then r10 else r9 end || ')');
create macro has_dx(p, r10, r9, w) as exists (select 1 from dx where pid = p and coded(ver, code, r10, r9) and inw(t, w));
create macro index_dx(p, z, r10, r9) as exists (select 1 from dx where pid = p and coded(ver, code, r10, r9) and hadm_id = index_adm(p, z));
-- procedures are dates: pass day0(time zero) to the window
create macro has_px(p, r10, r9, w) as exists (select 1 from px where pid = p and coded(ver, code, r10, r9) and inw(t, w));
create macro index_px(p, z, r10, r9) as exists (select 1 from px where pid = p and coded(ver, code, r10, r9) and hadm_id = index_adm(p, z));
create macro lab_max(p, x, w) as (select round(max(v), 9) from lab where pid = p and a = x and inw(t, w));
create macro lab_min(p, x, w) as (select round(min(v), 9) from lab where pid = p and a = x and inw(t, w));
create macro lab_mean(p, x, w) as (select round(avg(v), 9) from lab where pid = p and a = x and inw(t, w));
create macro lab_uln(p, x, w) as (select round(max(v / uln), 9) from lab where pid = p and a = x and inw(t, w));
create macro lab_n(p, x, w) as (select count(distinct t) from lab where pid = p and a = x and inw(t, w));
create macro lab_days(p, x, w) as (select count(distinct t::date) from lab where pid = p and a = x and inw(t, w));
create table lab_moment as select pid, a, t, avg(v) v from lab group by all;
create macro lab_last(p, x, w) as (select round(arg_max(v, t), 9) from lab_moment where pid = p and a = x and inw(t, w));
create macro lab_first(p, x, w) as (select round(arg_min(v, t), 9) from lab_moment where pid = p and a = x and inw(t, w));
-- sgn is 1 for a rise and -1 for a fall
create macro lab_change(p, x, sgn, amount, h, w) as (
  select bool_or(l2.t <= l1.t + to_hours(h) and round(sgn * (l2.v - l1.v), 9) >= amount)
  from lab l1 join lab l2 on l1.pid = l2.pid and l1.a = l2.a and l2.t > l1.t
  where l1.pid = p and l1.a = x and inw(l1.t, w) and inw(l2.t, w));
create macro egfr(cr, yrs, f) as case when cr is not null then round(142
  * pow(least(cr / if(f, 0.7, 0.9), 1), if(f, -0.241, -0.302)) * pow(greatest(cr / if(f, 0.7, 0.9), 1), -1.2)
  * pow(0.9938, yrs) * if(f, 1.012, 1), 9) end;

-- A case fills arm_def, then takes its cohort from first_use or landmark().
create table arm_def (arm varchar, kind varchar, word varchar);
create view arm_event as select distinct pid, arm, t from drug_word join arm_def using (kind, word);
create view first_use as select pid patient_id, min(arm) arm, min(t) index_time
  from (select * from arm_event qualify t = min(t) over (partition by pid)) group by pid having count(distinct arm) = 1;
create macro landmark(anchors, h) as table
  with an as (select pid, min(s) s, min(s) + to_hours(h) z from query_table(anchors) group by pid),
  de as (select pid, min(died) died from adm group by pid)
  select pid patient_id, min(arm) arm, min(z) index_time
  from an join arm_event using (pid) join pt using (pid) left join de using (pid)
  where t between s and z and not coalesce(died <= z, dod <= z::date, false)
  group by pid having count(distinct arm) = 1;
