insert into arm_def values ('Rhythm control', 'ordered', 'amiodarone'), ('Rate control', 'ordered', 'diltiazem'), ('Rate control', 'ordered', 'digoxin');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (not female(c.patient_id) or age_at(c.patient_id,c.index_time)>=70) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (lab_mean(c.patient_id,'potassium',days_before(c.index_time,2)) between 3.8 and 4.8) as met from cohort c);
insert into flags select patient_id, 'I3', met, met is true from (select patient_id,
  (lab_n(c.patient_id,'creatinine',hours_after(c.index_time,24))>0) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (egfr(lab_max(c.patient_id,'creatinine',days_before(c.index_time,7)),age_at(c.patient_id,c.index_time),female(c.patient_id))<40) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (ordered(c.patient_id,['furosemide'],day_range(c.index_time,-3,0))) as met from cohort c);
insert into flags select patient_id, 'E3', met, met is not true from (select patient_id,
  (has_dx(c.patient_id,'I2[0-5]','41[0-4]',ever_before(c.index_time))) as met from cohort c);
