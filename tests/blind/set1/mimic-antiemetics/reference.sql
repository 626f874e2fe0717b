INSERT INTO arm_events SELECT pid, 'Metoclopramide', t FROM ordered e WHERE named(e.name, 'metoclopramide');
INSERT INTO arm_events SELECT pid, 'Ondansetron', t FROM ordered e WHERE named(e.name, 'ondansetron');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age >= 35)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM lab e WHERE e.pid = b.pid AND e.test = 'potassium' AND e.t >= b.t0 - INTERVAL 72 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(min(e.v), 9) < 3.7 FROM lab e WHERE e.pid = b.pid AND e.test = 'potassium' AND e.t >= b.t0 - INTERVAL 72 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'haloperidol|quetiapine|amiodarone') AND day_of(e.t) >= b.d0 - INTERVAL 14 DAY AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(I48)' ELSE '^(4273)' END) AND e.hadm_id = b.adm))::BOOLEAN AS met
  FROM base b);
