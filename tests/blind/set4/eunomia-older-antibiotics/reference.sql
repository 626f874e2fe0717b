insert into arm_def values ('Doxycycline', 'doxycycline'), ('Ampicillin', 'ampicillin');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (at_least(2,[has(c.patient_id,['10509002'],ever_before(c.index_time)), has(c.patient_id,['65363002'],ever_before(c.index_time)), has(c.patient_id,['aspirin'],ever_before(c.index_time))])) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (not female(c.patient_id) or age_at(c.patient_id,c.index_time)>=12) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has(c.patient_id,['penicillin g'],months_before(c.index_time,180)) and not has(c.patient_id,['43878008'],ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['444814009'],day_range(c.index_time,-1095,-31))) as met from cohort c);
