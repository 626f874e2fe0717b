insert into arm_def values ('Amoxicillin', 'amoxicillin'), ('Penicillin V', 'penicillin v');
create table cohort as select * from washout('1990-01-01', '2009-12-31', 365, 730);
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=25) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (has(c.patient_id,['43878008','444814009'],days_upto(c.index_time,14))) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (n_dates(c.patient_id,['65363002'],ever_before(c.index_time))>=2) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['acetaminophen'],months_before(c.index_time,18))) as met from cohort c);
