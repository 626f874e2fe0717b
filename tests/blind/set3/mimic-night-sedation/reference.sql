CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Trazodone' arm, t FROM r_ordered WHERE word(name, 'trazodone')
  UNION SELECT DISTINCT pid, 'Haloperidol' arm, t FROM r_ordered WHERE word(name, 'haloperidol');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age < 85 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  (NOT ((SELECT count(DISTINCT e.t) FROM r_dx e WHERE e.pid = c.pid AND (ver = '10' AND regexp_matches(code, '^(F3[23])') OR ver = '9' AND regexp_matches(code, '^(296[23]|311)')) AND e.t < c.t0) >= 1)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, met IS true FROM (SELECT c.pid,
  (SELECT round(arg_max(x, t), 9) BETWEEN 4 AND 11 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'wbc' AND e.t::DATE >= c.t0::DATE - INTERVAL 7 DAY AND e.t < c.t0 GROUP BY e.t)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_ordered e WHERE e.pid = c.pid AND word(name, 'lorazepam') AND e.t::DATE >= c.t0::DATE - INTERVAL 12 MONTH AND e.t < c.t0) >= 3) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_icu e WHERE e.pid = c.pid AND true AND e.t::DATE BETWEEN c.t0::DATE + (-7) AND c.t0::DATE + (-1)) >= 1) AS met
  FROM base c);
