insert into arm_def values ('Hydralazine', 'given', 'hydralazine'), ('Labetalol', 'given', 'labetalol');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=55) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_n(c.patient_id,'sodium',hours_before(c.index_time,72))>=2) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (round(lab_last(c.patient_id,'creatinine',days_before(c.index_time,5))*88.4,9)>110) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (given(c.patient_id,['metoprolol','carvedilol'],hours_before(c.index_time,48))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (index_dx(c.patient_id,c.index_time,'I48','42731')) as met from cohort c);
