INSERT INTO arm_events SELECT pid, 'Furosemide', t FROM ordered e WHERE named(e.name, 'furosemide');
INSERT INTO arm_events SELECT pid, 'Metoprolol', t FROM ordered e WHERE named(e.name, 'metoprolol');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH a AS (SELECT pid, min(t) AS anchor, min(t) + INTERVAL 48 HOUR AS t0 FROM hosp e GROUP BY pid)
SELECT a.pid, min(arm), a.t0 FROM a JOIN arm_events e ON e.pid = a.pid AND e.t BETWEEN anchor AND t0
WHERE NOT EXISTS (SELECT 1 FROM deaths x WHERE x.pid = a.pid AND CASE WHEN x.died IS NOT NULL THEN x.died <= a.t0 ELSE x.dod <= day_of(a.t0) END)
GROUP BY a.pid, a.t0 HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM hosp e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v / 18.016), 9) BETWEEN 4 AND 8 FROM lab e WHERE e.pid = b.pid AND e.test = 'glucose' AND e.t >= b.t0 - INTERVAL 48 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (CASE WHEN (SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND e.t >= b.t0 - INTERVAL 48 HOUR AND e.t < b.t0) >= 2 THEN
    (SELECT coalesce(bool_or(round((l.v - e.v) * 88.4, 9) >= 17), false) FROM lab e JOIN lab l ON l.pid = e.pid AND l.test = e.test AND l.t > e.t AND l.t <= e.t + INTERVAL 24 HOUR WHERE e.pid = b.pid AND e.test = 'creatinine' AND e.t >= b.t0 - INTERVAL 48 HOUR AND e.t < b.t0 AND l.t >= b.t0 - INTERVAL 48 HOUR AND l.t < b.t0) END)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (b.sex = 'F' AND b.age > 75)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM icu e WHERE e.pid = b.pid AND day_of(e.t) >= b.d0 - INTERVAL 2 DAY AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
