CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Polyethylene glycol' arm, t FROM r_ordered WHERE word(name, 'polyethylene glycol')
  UNION SELECT DISTINCT pid, 'Lactulose' arm, t FROM r_ordered WHERE word(name, 'lactulose');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age BETWEEN 35 AND 90 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_ordered e WHERE e.pid = c.pid AND word(name, 'senna|docusate') AND e.t <= c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, met IS true FROM (SELECT c.pid,
  (SELECT round(arg_max(x, t), 9) <= 30 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'bun' AND e.t::DATE >= c.t0::DATE - INTERVAL 5 DAY AND e.t < c.t0 GROUP BY e.t)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(max(v), 9) > 1.5 FROM r_lab e WHERE e.pid = c.pid AND test = 'bilirubin' AND e.t::DATE >= c.t0::DATE - INTERVAL 14 DAY AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT bool_or(round(v, 9) NOT BETWEEN 133 AND 144) FROM r_lab e WHERE e.pid = c.pid AND test = 'sodium' AND e.t >= c.t0 - INTERVAL 96 HOUR AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_given e WHERE e.pid = c.pid AND word(name, 'oxycodone') AND e.t > c.t0 AND e.t::DATE <= c.t0::DATE + 2) >= 1) AS met
  FROM base c);
