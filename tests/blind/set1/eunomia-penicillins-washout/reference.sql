INSERT INTO arm_events SELECT pid, 'Amoxicillin', t FROM drug e WHERE e.name IN ('amoxicillin');
INSERT INTO arm_events SELECT pid, 'Penicillin V', t FROM drug e WHERE e.name IN ('penicillin v');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH ok AS (
  SELECT * FROM arm_events e
  WHERE e.t BETWEEN DATE '1985-01-01' AND DATE '2010-12-31' AND days_observed(e.pid, e.t) >= 365
    AND NOT EXISTS (SELECT 1 FROM arm_events w WHERE w.pid = e.pid AND w.t < e.t AND w.t >= e.t - INTERVAL 730 DAY))
SELECT pid, min(arm), t FROM (SELECT * FROM ok QUALIFY t = min(t) OVER (PARTITION BY pid))
GROUP BY pid, t HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age >= 12)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('43878008', '444814009', '75498004') AND day_of(e.t) >= b.d0 - INTERVAL 14 DAY AND e.t <= b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM cond e WHERE e.pid = b.pid AND e.code IN ('65363002') AND e.t < b.t0) >= 2)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('acetaminophen') AND day_of(e.t) >= b.d0 - INTERVAL 18 MONTH AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
