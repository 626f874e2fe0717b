insert into arm_def values ('Albuterol', 'ordered', 'albuterol'), ('Gabapentin', 'ordered', 'gabapentin');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time) between 50 and 89) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is not false from (select patient_id,
  (lab_first(c.patient_id,'bicarbonate',hours_before(c.index_time,72))>=22) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (index_dx(c.patient_id,c.index_time,'J44','4912|496') or ordered(c.patient_id,['prednisone'],days_before(c.index_time,60))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (round(lab_max(c.patient_id,'bilirubin',days_before(c.index_time,28))*17.1,9)>25) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (lab_n(c.patient_id,'wbc',hours_before(c.index_time,48))>=3) as met from cohort c);
