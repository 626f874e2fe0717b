insert into arm_def values ('Warfarin', 'ordered', 'warfarin'), ('Enoxaparin', 'ordered', 'enoxaparin');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (index_dx(c.patient_id,c.index_time,'I48|I26|I8[0-2]','4273|4151|45[1-3]')) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_first(c.patient_id,'inr',days_before(c.index_time,5))<=1.3) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_min(c.patient_id,'platelets',hours_before(c.index_time,96))<150) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (drug_days(c.patient_id,'given',['aspirin'],days_before(c.index_time,14))>=2) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>75 and not female(c.patient_id)) as met from cohort c);
