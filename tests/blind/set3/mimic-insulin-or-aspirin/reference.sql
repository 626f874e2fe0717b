CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Insulin' arm, t FROM r_given WHERE word(name, 'insulin')
  UNION SELECT DISTINCT pid, 'Aspirin' arm, t FROM r_given WHERE word(name, 'aspirin');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  (SELECT round(max(v), 9) >= 126.112 FROM r_lab e WHERE e.pid = c.pid AND test = 'glucose' AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_lab e WHERE e.pid = c.pid AND test = 'creatinine' AND e.t::DATE >= c.t0::DATE - INTERVAL 30 DAY AND e.t < c.t0) >= 3) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(arg_max(x, t), 9) >= 6.5 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'hba1c' AND e.t::DATE >= c.t0::DATE - INTERVAL 3 MONTH AND e.t < c.t0 GROUP BY e.t)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_dx e WHERE e.pid = c.pid AND (ver = '10' AND regexp_matches(code, '^(E11)') OR ver = '9' AND regexp_matches(code, '^(250)')) AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT bool_or(round(v, 9) > 3) FROM r_lab e WHERE e.pid = c.pid AND test = 'lactate' AND e.t >= c.t0 - INTERVAL 12 HOUR AND e.t < c.t0) AS met
  FROM base c);
