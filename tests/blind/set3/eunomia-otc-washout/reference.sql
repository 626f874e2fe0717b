CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Aspirin' arm, t FROM r_drug WHERE word(name, 'aspirin')
  UNION SELECT DISTINCT pid, 'Acetaminophen' arm, t FROM r_drug WHERE word(name, 'acetaminophen');
CREATE TABLE candidates AS SELECT * FROM (SELECT pid, arm, t, t t0 FROM arm_events) c WHERE t BETWEEN '1965-01-01' AND '1999-12-31'
  AND EXISTS (SELECT 1 FROM r_obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end) AND e.t <= c.t0 - 180)
  AND NOT ((SELECT count(DISTINCT e.t) FROM arm_events e WHERE e.pid = c.pid AND true AND e.t::DATE >= c.t0::DATE - INTERVAL 365 DAY AND e.t < c.t0) >= 1);
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM candidates QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1 AND min(t) BETWEEN '1965-01-01' AND '1999-12-31';
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age < 30 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  (NOT ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('40055000', '233678006') AND e.t < c.t0) >= 1)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('195662009') AND e.t::DATE >= c.t0::DATE - INTERVAL 8 YEAR AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_proc e WHERE e.pid = c.pid AND code IN ('269911007') AND e.t::DATE BETWEEN c.t0::DATE + (-7) AND c.t0::DATE + (7)) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'amoxicillin|ampicillin') AND e.t::DATE BETWEEN c.t0::DATE + (0) AND c.t0::DATE + (0)) >= 1) AS met
  FROM base c);
