insert into arm_def values ('Heparin', 'ordered', 'heparin'), ('Aspirin', 'ordered', 'aspirin');
create table cohort as select * from landmark('adm', 48);
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (in_hospital(c.patient_id,c.index_time)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_days(c.patient_id,'platelets',days_before(c.index_time,3))>=2) as met from cohort c);
insert into flags select patient_id, 'I3', met, met is true from (select patient_id,
  (lab_min(c.patient_id,'sodium',hours_before(c.index_time,48))>=135 and lab_max(c.patient_id,'sodium',hours_before(c.index_time,48))<=145) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_change(c.patient_id,'creatinine',1,0.3,36,hours_before(c.index_time,48))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (age_at(c.patient_id,c.index_time)<45 or age_at(c.patient_id,c.index_time)>85) as met from cohort c);
