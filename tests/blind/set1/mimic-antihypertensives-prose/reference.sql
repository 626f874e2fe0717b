INSERT INTO arm_events SELECT pid, 'Hydralazine', t FROM ordered e WHERE named(e.name, 'hydralazine');
INSERT INTO arm_events SELECT pid, 'Labetalol', t FROM ordered e WHERE named(e.name, 'labetalol');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age >= 50)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0) >= 2)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(max(e.v * 88.4), 9) > 115 FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'lisinopril|losartan|amlodipine') AND day_of(e.t) >= b.d0 - INTERVAL 6 MONTH AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(I6[0-9])' ELSE '^(43[0-8])' END) AND e.hadm_id = b.adm))::BOOLEAN AS met
  FROM base b);
