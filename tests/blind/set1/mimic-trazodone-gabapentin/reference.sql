INSERT INTO arm_events SELECT pid, 'Trazodone', t FROM ordered e WHERE named(e.name, 'trazodone');
INSERT INTO arm_events SELECT pid, 'Gabapentin', t FROM ordered e WHERE named(e.name, 'gabapentin');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((NOT EXISTS (SELECT 1 FROM icu e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0))))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((NOT EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(F32|F33)' ELSE '^(2962|2963|311)' END) AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I3', met, met IS NOT FALSE FROM (
  SELECT b.pid, (NULL)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM hosp e WHERE e.pid = b.pid AND day_of(e.t) >= b.d0 - INTERVAL 2 YEAR AND e.t < b.t0) > 1)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v * 10), 9) < 35 FROM lab e WHERE e.pid = b.pid AND e.test = 'albumin' AND day_of(e.t) >= b.d0 - INTERVAL 12 MONTH AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'lorazepam|zolpidem') AND day_of(e.t) BETWEEN b.d0 + (-30) AND b.d0 + (-1)))::BOOLEAN AS met
  FROM base b);
