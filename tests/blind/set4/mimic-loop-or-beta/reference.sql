insert into arm_def values ('Furosemide', 'given', 'furosemide'), ('Metoprolol', 'given', 'metoprolol');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (in_hospital(c.patient_id,c.index_time)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_min(c.patient_id,'potassium',hours_before(c.index_time,36))>=3.6) as met from cohort c);
insert into flags select patient_id, 'I3', met, met is not false from (select patient_id,
  (egfr(lab_last(c.patient_id,'creatinine',days_before(c.index_time,14)),age_at(c.patient_id,c.index_time),female(c.patient_id))>50) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_change(c.patient_id,'hemoglobin',-1,2,24,days_before(c.index_time,4))) as met from cohort c);
insert into flags select patient_id, 'E2', met, true from (select patient_id,
  (null::boolean) as met from cohort c);
