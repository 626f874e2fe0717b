INSERT INTO arm_events SELECT pid, 'Heparin', t FROM given e WHERE named(e.name, 'heparin');
INSERT INTO arm_events SELECT pid, 'Enoxaparin', t FROM given e WHERE named(e.name, 'enoxaparin');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age > 40)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) >= 150 FROM lab e WHERE e.pid = b.pid AND e.test = 'platelets' AND day_of(e.t) >= b.d0 - INTERVAL 3 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(max(e.v), 9) >= 1.4 FROM lab e WHERE e.pid = b.pid AND e.test = 'inr' AND e.t >= b.t0 - INTERVAL 48 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (CASE WHEN (SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = b.pid AND e.test = 'hemoglobin' AND day_of(e.t) >= b.d0 - INTERVAL 5 DAY AND e.t < b.t0) >= 2 THEN
    (SELECT coalesce(bool_or(round(e.v - l.v, 9) >= 1), false) FROM lab e JOIN lab l ON l.pid = e.pid AND l.test = e.test AND l.t > e.t AND l.t <= e.t + INTERVAL 24 HOUR WHERE e.pid = b.pid AND e.test = 'hemoglobin' AND day_of(e.t) >= b.d0 - INTERVAL 5 DAY AND e.t < b.t0 AND day_of(l.t) >= b.d0 - INTERVAL 5 DAY AND l.t < b.t0) END)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (NULL)::BOOLEAN AS met
  FROM base b);
