insert into arm_def values ('Clopidogrel', 'clopidogrel'), ('Warfarin', 'warfarin');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=60) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (observed(c.patient_id,c.index_time,365)) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has(c.patient_id,['ICD:K922'],ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (has(c.patient_id,['simvastatin','amlodipine'],days_upto(c.index_time,30))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (has(c.patient_id,['180325003'],days_after(c.index_time,400))) as met from cohort c);
