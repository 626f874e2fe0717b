INSERT INTO arm_events SELECT pid, 'Nitrofurantoin', t FROM drug e WHERE e.name IN ('nitrofurantoin');
INSERT INTO arm_events SELECT pid, 'Other antibiotic', t FROM drug e WHERE e.name IN ('doxycycline', 'ampicillin');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH ok AS (
  SELECT * FROM arm_events e
  WHERE e.t BETWEEN DATE '1975-01-01' AND DATE '2016-12-31' AND days_observed(e.pid, e.t) >= 180
    AND NOT EXISTS (SELECT 1 FROM arm_events w WHERE w.pid = e.pid AND w.t < e.t AND w.t >= e.t - INTERVAL 3 YEAR))
SELECT pid, min(arm), t FROM (SELECT * FROM ok QUALIFY t = min(t) OVER (PARTITION BY pid))
GROUP BY pid, t HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.sex = 'F')::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (b.age >= 15 AND b.age < 60)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('38822007', '301011002') AND day_of(e.t) BETWEEN b.d0 + (-3650) AND b.d0 + (-31)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('mestranol') AND e.t < b.t0)
    AND EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('norethindrone') AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM proc e WHERE e.pid = b.pid AND e.code IN ('288086009') AND day_of(e.t) >= b.d0 - INTERVAL 60 MONTH AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
