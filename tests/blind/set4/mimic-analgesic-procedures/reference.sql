insert into arm_def values ('Acetaminophen', 'given', 'acetaminophen'), ('Oxycodone', 'given', 'oxycodone');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (not in_icu(c.patient_id,c.index_time)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_last(c.patient_id,'hemoglobin',hours_before(c.index_time,72)) >= if(female(c.patient_id),10,11)) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (has_px(c.patient_id,'5A19[345]5Z','967[0-2]',days_upto(day0(c.index_time),30))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (index_px(c.patient_id,c.index_time,'021[0-3]','361')) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (lab_min(c.patient_id,'albumin',months_before(c.index_time,12))<3.5) as met from cohort c);
