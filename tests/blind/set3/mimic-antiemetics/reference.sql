CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Ondansetron' arm, t FROM r_ordered WHERE word(name, 'ondansetron')
  UNION SELECT DISTINCT pid, 'Metoclopramide' arm, t FROM r_ordered WHERE word(name, 'metoclopramide');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age > 40 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_lab e WHERE e.pid = c.pid AND test = 'sodium' AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0) >= 2) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, true FROM (SELECT c.pid,
  NULL::BOOLEAN AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(min(v), 9) < 3.8 FROM r_lab e WHERE e.pid = c.pid AND test = 'potassium' AND e.t::DATE >= c.t0::DATE - INTERVAL 2 DAY AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_ordered e WHERE e.pid = c.pid AND word(name, 'haloperidol|quetiapine|amiodarone') AND e.t::DATE >= c.t0::DATE - INTERVAL 6 MONTH AND e.t <= c.t0) >= 1) AS met
  FROM base c);
