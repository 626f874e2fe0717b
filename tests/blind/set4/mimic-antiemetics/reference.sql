insert into arm_def values ('Ondansetron', 'ordered', 'ondansetron'), ('Metoclopramide', 'ordered', 'metoclopramide');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>40) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_n(c.patient_id,'potassium',days_upto(c.index_time,2))>0) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (ordered(c.patient_id,['amiodarone','haloperidol','quetiapine'],ever_upto(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (lab_min(c.patient_id,'bicarbonate',days_before(c.index_time,7))<22) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (n_icu(c.patient_id,months_before(c.index_time,6))>0) as met from cohort c);
