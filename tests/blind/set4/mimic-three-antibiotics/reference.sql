insert into arm_def values ('Quinolone', 'given', 'ciprofloxacin'), ('Quinolone', 'given', 'levofloxacin'), ('Metronidazole', 'given', 'metronidazole'), ('Meropenem', 'given', 'meropenem');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=30) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (at_least(2,[lab_max(c.patient_id,'wbc',hours_before(c.index_time,48))>=11, lab_max(c.patient_id,'bun',hours_before(c.index_time,48))>25, lab_min(c.patient_id,'platelets',hours_before(c.index_time,48))<150])) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_uln(c.patient_id,'ast',days_before(c.index_time,7))>2) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (given(c.patient_id,['vancomycin'],day_range(c.index_time,-7,-1))) as met from cohort c);
