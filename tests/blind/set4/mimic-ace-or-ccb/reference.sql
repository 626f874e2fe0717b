insert into arm_def values ('Lisinopril', 'ordered', 'lisinopril'), ('Amlodipine', 'ordered', 'amlodipine');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (index_dx(c.patient_id,c.index_time,'I10','401')) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (not (age_at(c.patient_id,c.index_time)>=65) or lab_last(c.patient_id,'creatinine',days_before(c.index_time,30))<1.2) as met from cohort c);
insert into flags select patient_id, 'I3', met, true from (select patient_id,
  (null::boolean) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_max(c.patient_id,'potassium',months_before(c.index_time,3))>5) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (n_adm(c.patient_id,months_before(c.index_time,24))>=2) as met from cohort c);
