CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Pantoprazole' arm, t FROM r_ordered WHERE word(name, 'pantoprazole')
  UNION SELECT DISTINCT pid, 'H2 blocker' arm, t FROM r_ordered WHERE word(name, 'famotidine|ranitidine');
CREATE TABLE entry AS SELECT pid, min(arm) arm, t0 FROM (SELECT pid, min(t) anchor, min(t) + INTERVAL 48 HOUR t0 FROM r_adm GROUP BY pid)
  JOIN arm_events e USING (pid) JOIN r_pt p USING (pid) WHERE e.t BETWEEN anchor AND t0 AND NOT coalesce(p.died <= t0, p.dod <= t0::DATE, false)
  GROUP BY pid, t0 HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM r_adm e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t::DATE) FROM r_lab e WHERE e.pid = c.pid AND test = 'hemoglobin' AND e.t::DATE >= c.t0::DATE - INTERVAL 3 DAY AND e.t < c.t0) >= 2) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, met IS true FROM (SELECT c.pid,
  (SELECT round(arg_min(x, t), 9) >= 10.5 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'hemoglobin' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0 GROUP BY e.t)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (((SELECT count(DISTINCT e.t) FROM r_ordered e WHERE e.pid = c.pid AND word(name, 'aspirin') AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) >= 1) AND ((SELECT count(DISTINCT e.t) FROM r_ordered e WHERE e.pid = c.pid AND word(name, 'heparin') AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) >= 1)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(max(v), 9) > 1.3 FROM r_lab e WHERE e.pid = c.pid AND test = 'inr' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) AS met
  FROM base c);
