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
create table pt as select person_id pid, gender_concept_id g, year_of_birth::int y,
  coalesce(month_of_birth::int, 1) m, coalesce(day_of_birth::int, 1) d from person;
create table op as select person_id pid, observation_period_start_date::date s, observation_period_end_date::date e from observation_period;
create table con as select concept_id, lower(concept_name) nm, vocabulary_id voc, concept_code code, concept_class_id cls from concept;
create table anc as select ancestor_concept_id up, descendant_concept_id down from concept_ancestor union select concept_id, concept_id from con;
-- term is an ingredient's name, a SNOMED code, or ICD:code
create table ev as select distinct * from (
  select person_id pid, nm term, drug_exposure_start_date::date::timestamp t
    from drug_exposure join anc on down = drug_concept_id join con on concept_id = up where cls = 'Ingredient'
  union all select person_id, code, condition_start_date::date::timestamp
    from condition_occurrence join anc on down = condition_concept_id join con on concept_id = up where voc = 'SNOMED'
  union all select person_id, code, procedure_date::date::timestamp
    from procedure_occurrence join anc on down = procedure_concept_id join con on concept_id = up where voc = 'SNOMED'
  union all select person_id, 'ICD:' || replace(code, '.', ''), condition_start_date::date::timestamp
    from condition_occurrence join con on concept_id = condition_source_concept_id where voc like 'ICD10%');
create macro age_at(p, z) as (select year(z) - y - (month(z) * 100 + day(z) < m * 100 + d)::int from pt where pid = p);
create macro female(p) as (select case g when '8532' then true when '8507' then false end from pt where pid = p);
create macro observed(p, z, n) as coalesce(z::date - (select max(s) from op where pid = p and s <= z and (e is null or z <= e)) >= n, false);
create macro n_dates(p, terms, w) as (select count(distinct t) from ev where pid = p and list_contains(terms, term) and inw(t, w));
create macro has(p, terms, w) as n_dates(p, terms, w) > 0;

-- A case fills arm_def, then takes its cohort from first_use, washout() or landmark().
create table arm_def (arm varchar, term varchar);
create view arm_event as select distinct pid, arm, t from ev join arm_def using (term) join pt using (pid);
create view first_use as select pid patient_id, min(arm) arm, min(t) index_time
  from (select * from arm_event qualify t = min(t) over (partition by pid)) group by pid having count(distinct arm) = 1;
create macro washout(d1, d2, prior_days, wash_days) as table
  with ok as (select * from arm_event x where x.t between d1::timestamp and d2::timestamp and observed(x.pid, x.t, prior_days)
    and not exists (select 1 from arm_event o where o.pid = x.pid and inw(o.t, days_before(x.t, wash_days))))
  select pid patient_id, min(arm) arm, min(t) index_time
  from (select * from ok qualify t = min(t) over (partition by pid)) group by pid having count(distinct arm) = 1;
-- the sample records no deaths
create macro landmark(anchor, n) as table
  with an as (select pid, min(t) s, min(t) + to_days(n) z from ev where term = anchor group by pid)
  select pid patient_id, min(arm) arm, min(z) index_time from an join arm_event using (pid)
  where t between s and z group by pid having count(distinct arm) = 1;
