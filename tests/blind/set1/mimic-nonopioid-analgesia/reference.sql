INSERT INTO arm_events SELECT pid, 'Ketorolac', t FROM ordered e WHERE named(e.name, 'ketorolac');
INSERT INTO arm_events SELECT pid, 'Acetaminophen', t FROM ordered e WHERE named(e.name, 'acetaminophen');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((b.age >= 30
    AND EXISTS (SELECT 1 FROM hosp e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0))))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND e.t > b.t0 AND e.t <= b.t0 + INTERVAL 48 HOUR))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (((SELECT round(min(egfr(e.v, b.age, b.sex)), 9) < 50 FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0)
    OR (SELECT bool_or(round(e.v, 9) < 100) FROM lab e WHERE e.pid = b.pid AND e.test = 'platelets' AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0)
    OR EXISTS (SELECT 1 FROM given e WHERE e.pid = b.pid AND named(e.name, 'heparin') AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM px e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(021[0-3])' ELSE '^(361)' END) AND e.hadm_id = b.adm))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(max(e.v), 9) > 30 FROM lab e WHERE e.pid = b.pid AND e.test = 'bun' AND e.t > b.t0 AND day_of(e.t) <= b.d0 + 2))::BOOLEAN AS met
  FROM base b);
