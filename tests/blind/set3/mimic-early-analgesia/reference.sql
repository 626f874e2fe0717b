CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Fentanyl' arm, t FROM r_given WHERE word(name, 'fentanyl')
  UNION SELECT DISTINCT pid, 'Morphine' arm, t FROM r_given WHERE word(name, 'morphine');
CREATE TABLE entry AS SELECT pid, min(arm) arm, t0 FROM (SELECT pid, min(t) anchor, min(t) + INTERVAL 12 HOUR t0 FROM r_icu GROUP BY pid)
  JOIN arm_events e USING (pid) JOIN r_pt p USING (pid) WHERE e.t BETWEEN anchor AND t0 AND NOT coalesce(p.died <= t0, p.dod <= t0::DATE, false)
  GROUP BY pid, t0 HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM r_icu e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS NOT false FROM (SELECT c.pid,
  (SELECT round(arg_min(x, t), 9) < 2.5 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'lactate' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0 GROUP BY e.t)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT CASE WHEN count(DISTINCT e.t) >= 2 THEN coalesce(bool_or(f.t > e.t AND f.t <= e.t + INTERVAL 24 HOUR AND round(-1 * (f.v - e.v), 9) >= 1.5), false) END FROM r_lab e JOIN r_lab f USING (pid, test) WHERE e.pid = c.pid AND test = 'hemoglobin' AND e.t::DATE >= c.t0::DATE - INTERVAL 3 DAY AND e.t < c.t0 AND f.t::DATE >= c.t0::DATE - INTERVAL 3 DAY AND f.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  age > 74 AS met
  FROM base c);
