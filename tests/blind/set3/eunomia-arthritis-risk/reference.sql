CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Diclofenac' arm, t FROM r_drug WHERE word(name, 'diclofenac')
  UNION SELECT DISTINCT pid, 'Celecoxib' arm, t FROM r_drug WHERE word(name, 'celecoxib');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1 AND min(t) BETWEEN '1985-01-01' AND '2014-12-31';
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  at_least(2, [((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('13200003') AND e.t < c.t0) >= 1), ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('16761005') AND e.t < c.t0) >= 1), ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('397881000') AND e.t < c.t0) >= 1), ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'aspirin') AND e.t < c.t0) >= 1)]) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  (sex <> 'F' OR age >= 38) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('64766004') AND e.t < c.t0) >= 1) AND age <= 42) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'naproxen|ibuprofen') AND e.t::DATE >= c.t0::DATE - INTERVAL 36 MONTH AND e.t < c.t0) >= 1) AS met
  FROM base c);
