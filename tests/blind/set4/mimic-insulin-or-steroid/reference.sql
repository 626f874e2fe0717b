insert into arm_def values ('Insulin', 'given', 'insulin'), ('Steroid', 'given', 'prednisone'), ('Steroid', 'given', 'methylprednisolone');
create table cohort as select * from first_use;
create table flags (patient_id varchar, criterion_id varchar, met boolean, passed boolean);
insert into flags select patient_id, 'I1', met, met is true from (select patient_id,
  (age_at(c.patient_id,c.index_time)>=21) as met from cohort c);
insert into flags select patient_id, 'I2', met, met is true from (select patient_id,
  (round(lab_max(c.patient_id,'glucose',hours_upto(c.index_time,24))/18.016,9)>=7.8) as met from cohort c);
insert into flags select patient_id, 'I3', met, met is true from (select patient_id,
  (not has_dx(c.patient_id,'I50','428',ever_before(c.index_time))) as met from cohort c);
insert into flags select patient_id, 'E1', met, met is not true from (select patient_id,
  (lab_last(c.patient_id,'hba1c',days_before(c.index_time,180))>=7) as met from cohort c);
insert into flags select patient_id, 'E2', met, met is not true from (select patient_id,
  (lab_min(c.patient_id,'bicarbonate',hours_before(c.index_time,12))<20 or lab_max(c.patient_id,'lactate',hours_before(c.index_time,12))>3) as met from cohort c);
