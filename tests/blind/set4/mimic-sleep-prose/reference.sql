insert into arm_def values ('Lorazepam', 'ordered', 'lorazepam'), ('Trazodone', 'ordered', 'trazodone');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time) between 35 and 84) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_n(c.patient_id,'creatinine',days_before(c.index_time,10))>0) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has_dx(c.patient_id,'F32|F33','2962|2963|311',ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (given(c.patient_id,['propofol','dexmedetomidine'],hours_before(c.index_time,72))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (lab_max(c.patient_id,'wbc',days_before(c.index_time,3))>14) as met from cohort c);
