INSERT INTO arm_events SELECT pid, 'Haloperidol', t FROM given e WHERE named(e.name, 'haloperidol');
INSERT INTO arm_events SELECT pid, 'Quetiapine', t FROM given e WHERE named(e.name, 'quetiapine');
INSERT INTO arm_events SELECT pid, 'Lorazepam', t FROM given e WHERE named(e.name, 'lorazepam');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age BETWEEN 45 AND 84)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS NOT FALSE FROM (
  SELECT b.pid, ((SELECT bool_and(round(e.v, 9) BETWEEN 135 AND 145) FROM lab e WHERE e.pid = b.pid AND e.test = 'sodium' AND e.t >= b.t0 - INTERVAL 48 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(F10)' ELSE '^(291|303|3050)' END) AND e.hadm_id = b.adm))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM given e WHERE e.pid = b.pid AND named(e.name, 'fentanyl|dexmedetomidine') AND e.t >= b.t0 - INTERVAL 12 HOUR AND e.t <= b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM icu e WHERE e.pid = b.pid AND e.t < b.t0) >= 2)::BOOLEAN AS met
  FROM base b);
