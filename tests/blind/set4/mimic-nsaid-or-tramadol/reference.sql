insert into arm_def values ('NSAID', 'ordered', 'ketorolac'), ('NSAID', 'ordered', 'ibuprofen'), ('Tramadol', 'ordered', 'tramadol');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (not (lab_max(c.patient_id,'creatinine',days_before(c.index_time,7))>1.3)) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (given(c.patient_id,['fentanyl','morphine','hydromorphone'],days_before(c.index_time,2))) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_last(c.patient_id,'hemoglobin',days_before(c.index_time,5))<10 and not given(c.patient_id,['pantoprazole','famotidine'],days_before(c.index_time,5))) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (lab_change(c.patient_id,'platelets',-1,50,72,days_before(c.index_time,10))) as met from cohort c);
insert into flags select patient_id, 'E3', met, true from (select patient_id,
  (null::boolean) as met from cohort c);
