INSERT INTO arm_events SELECT pid, 'Insulin', t FROM given e WHERE named(e.name, 'insulin');
INSERT INTO arm_events SELECT pid, 'Furosemide', t FROM given e WHERE named(e.name, 'furosemide');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH a AS (SELECT pid, min(t) AS anchor, min(t) + INTERVAL 36 HOUR AS t0 FROM icu e GROUP BY pid)
SELECT a.pid, min(arm), a.t0 FROM a JOIN arm_events e ON e.pid = a.pid AND e.t BETWEEN anchor AND t0
WHERE NOT EXISTS (SELECT 1 FROM deaths x WHERE x.pid = a.pid AND CASE WHEN x.died IS NOT NULL THEN x.died <= a.t0 ELSE x.dod <= day_of(a.t0) END)
GROUP BY a.pid, a.t0 HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((b.age >= 18
    AND EXISTS (SELECT 1 FROM hosp e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0))))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = b.pid AND e.test = 'glucose' AND e.t >= b.t0 - INTERVAL 36 HOUR AND e.t < b.t0) >= 2)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I3', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT bool_and(round(e.v / 18.016, 9) < 11.1) FROM lab e WHERE e.pid = b.pid AND e.test = 'glucose' AND e.t >= b.t0 - INTERVAL 36 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) >= 6.5 FROM lab e WHERE e.pid = b.pid AND e.test = 'hba1c' AND day_of(e.t) >= b.d0 - INTERVAL 90 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (CASE WHEN (SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = b.pid AND e.test = 'sodium' AND day_of(e.t) >= b.d0 - INTERVAL 3 DAY AND e.t < b.t0) >= 2 THEN
    (SELECT coalesce(bool_or(round(e.v - l.v, 9) >= 3), false) FROM lab e JOIN lab l ON l.pid = e.pid AND l.test = e.test AND l.t > e.t AND l.t <= e.t + INTERVAL 24 HOUR WHERE e.pid = b.pid AND e.test = 'sodium' AND day_of(e.t) >= b.d0 - INTERVAL 3 DAY AND e.t < b.t0 AND day_of(l.t) >= b.d0 - INTERVAL 3 DAY AND l.t < b.t0) END)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) > 1.8 FROM lab e WHERE e.pid = b.pid AND e.test = 'lactate' AND e.t >= b.t0 - INTERVAL 36 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
