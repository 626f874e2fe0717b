insert into arm_def values ('Fentanyl', 'given', 'fentanyl'), ('Morphine', 'given', 'morphine');
create table cohort as select * from landmark('icu', 12);
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (in_icu(c.patient_id,c.index_time)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (round(lab_mean(c.patient_id,'glucose',hours_before(c.index_time,24))/18.016,9) between 6 and 10) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is false from (select patient_id,
  (lab_max(c.patient_id,'lactate',hours_before(c.index_time,18))>=3) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (given(c.patient_id,['phenylephrine'],hours_before(c.index_time,24)) and lab_min(c.patient_id,'hemoglobin',hours_before(c.index_time,24))<10) as met from cohort c);
