insert into arm_def values ('Dextromethorphan', 'dextromethorphan'), ('Naproxen', 'naproxen');
create table cohort as select * from washout('1995-03-01', '2015-02-28', 180, 365);
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time) between 30 and 69) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (not has(c.patient_id,['64766004','397881000'],ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has(c.patient_id,['celecoxib','diclofenac'],months_before(c.index_time,60))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['269911007','399208008'],days_upto(c.index_time,28))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (n_dates(c.patient_id,['amoxicillin'],ever_before(c.index_time))>=3) as met from cohort c);
