CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Amoxicillin' arm, t FROM r_drug WHERE word(name, 'amoxicillin')
  UNION SELECT DISTINCT pid, 'Penicillin V' arm, t FROM r_drug WHERE word(name, 'penicillin v');
CREATE TABLE candidates AS SELECT * FROM (SELECT pid, arm, t, t t0 FROM arm_events) c WHERE t BETWEEN '1990-01-01' AND '2012-12-31'
  AND EXISTS (SELECT 1 FROM r_obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end) AND e.t <= c.t0 - 365)
  AND NOT ((SELECT count(DISTINCT e.t) FROM arm_events e WHERE e.pid = c.pid AND true AND e.t::DATE >= c.t0::DATE - INTERVAL 730 DAY AND e.t < c.t0) >= 1);
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM candidates QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1 AND min(t) BETWEEN '1990-01-01' AND '2012-12-31';
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age >= 12 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('43878008', '444814009', '65363002') AND e.t::DATE >= c.t0::DATE - INTERVAL 14 DAY AND e.t <= c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'acetaminophen') AND e.t::DATE >= c.t0::DATE - INTERVAL 12 MONTH AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t::DATE) FROM r_cond e WHERE e.pid = c.pid AND code IN ('10509002') AND e.t::DATE >= c.t0::DATE - INTERVAL 15 YEAR AND e.t < c.t0) >= 2) AS met
  FROM base c);
