insert into arm_def values ('Hydrocodone', 'hydrocodone'), ('Oxycodone', 'oxycodone'), ('Meperidine', 'meperidine');
create table cohort as select * from first_use where index_time between '1960-01-01' and '2012-12-31';
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=if(female(c.patient_id),16,21)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (observed(c.patient_id,c.index_time,3650)) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has(c.patient_id,['65966004','16114001','58150001'],day_range(c.index_time,-7,0))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['aspirin'],ever_before(c.index_time)) and has(c.patient_id,['ibuprofen'],ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E3', met, true from (select patient_id,
  (null::boolean) as met from cohort c);
