insert into arm_def values ('Ibuprofen', 'ibuprofen'), ('Acetaminophen', 'acetaminophen');
create table cohort as select * from landmark('44465007', 14);
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)<50) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (observed(c.patient_id,c.index_time,730)) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has(c.patient_id,['13200003','16761005'],ever_upto(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['288086009'],months_before(c.index_time,96))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (n_dates(c.patient_id,['195662009'],months_before(c.index_time,120))>1) as met from cohort c);
