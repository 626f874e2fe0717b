CREATE TABLE arm_events AS
SELECT pid, t, 'Amoxicillin' arm FROM rx e WHERE e.drug IN ('amoxicillin')
UNION SELECT pid, t, 'Penicillin V' arm FROM rx e WHERE e.drug IN ('penicillin v');

CREATE TABLE zero AS SELECT pid, min(t0) t_from, min(t0) t0 FROM (SELECT pid, t t0, t d0 FROM arm_events) c
WHERE c.t0 BETWEEN DATE '1990-01-01' AND DATE '2012-12-31'
  AND NOT EXISTS (SELECT 1 FROM arm_events e WHERE e.pid = c.pid AND true AND e.t::DATE >= c.d0 - INTERVAL 730 DAY AND e.t < c.t0)
  AND coalesce((SELECT e.t <= c.d0 - 365 FROM obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0) ORDER BY e.t DESC, e.t_end DESC LIMIT 1), false)
GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE c.t0 BETWEEN DATE '1990-01-01' AND DATE '2012-12-31'
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT age
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  c.age >= 21 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('36971009', '43878008') AND e.t::DATE BETWEEN c.d0 + (-14) AND c.d0 + (0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I3', met, coalesce(met, false) FROM (SELECT c.pid,
  (NOT EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('doxycycline', 'ampicillin') AND e.t < c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT count(DISTINCT e.t) FROM dx e WHERE e.pid = c.pid AND e.code IN ('10509002') AND e.t::DATE >= c.d0 - INTERVAL 15 YEAR AND e.t < c.t0) >= 2 AS met
FROM base c);
