INSERT INTO arm_events SELECT pid, 'Fentanyl', t FROM given e WHERE named(e.name, 'fentanyl');
INSERT INTO arm_events SELECT pid, 'Acetaminophen', t FROM given e WHERE named(e.name, 'acetaminophen');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH a AS (SELECT pid, min(t) AS anchor, min(t) + INTERVAL 12 HOUR AS t0 FROM icu e GROUP BY pid)
SELECT a.pid, min(arm), a.t0 FROM a JOIN arm_events e ON e.pid = a.pid AND e.t BETWEEN anchor AND t0
WHERE NOT EXISTS (SELECT 1 FROM deaths x WHERE x.pid = a.pid AND CASE WHEN x.died IS NOT NULL THEN x.died <= a.t0 ELSE x.dod <= day_of(a.t0) END)
GROUP BY a.pid, a.t0 HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM icu e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) >= 20 FROM lab e WHERE e.pid = b.pid AND e.test = 'bicarbonate' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t < b.t0 GROUP BY e.t ORDER BY e.t LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT pid, at_least(2, parts) AS met FROM (SELECT b.pid, [
    (SELECT round(max(e.v), 9) > 12 FROM lab e WHERE e.pid = b.pid AND e.test = 'wbc' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t < b.t0),
    (SELECT round(min(e.v), 9) < 150 FROM lab e WHERE e.pid = b.pid AND e.test = 'platelets' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t < b.t0),
    (SELECT round(max(e.v), 9) > 25 FROM lab e WHERE e.pid = b.pid AND e.test = 'bun' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t < b.t0)] AS parts FROM base b));

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM given e WHERE e.pid = b.pid AND named(e.name, 'insulin') AND e.t >= b.t0 - INTERVAL 6 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
