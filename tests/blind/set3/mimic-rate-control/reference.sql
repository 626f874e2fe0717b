CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Amiodarone' arm, t FROM r_given WHERE word(name, 'amiodarone')
  UNION SELECT DISTINCT pid, 'Rate control' arm, t FROM r_given WHERE word(name, 'diltiazem|digoxin|metoprolol');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  (sex = 'M' OR age >= 65) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  (((SELECT count(DISTINCT e.t) FROM r_dx e WHERE e.pid = c.pid AND (ver = '10' AND regexp_matches(code, '^(I48)') OR ver = '9' AND regexp_matches(code, '^(42731)')) AND e.hadm_id = c.hadm_id) >= 1) OR (EXISTS (SELECT 1 FROM r_icu e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end)) AND (SELECT round(arg_max(x, t), 9) >= 4 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'potassium' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0 GROUP BY e.t)))) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_px e WHERE e.pid = c.pid AND (ver = '10' AND regexp_matches(code, '^(02HV)') OR ver = '9' AND regexp_matches(code, '^(3893|3897)')) AND e.t::DATE >= c.t0::DATE - INTERVAL 30 DAY AND e.t < c.t0::DATE) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(min(egfr(v, c.age, c.sex)), 9) < 45 FROM r_lab e WHERE e.pid = c.pid AND test = 'creatinine' AND e.t::DATE >= c.t0::DATE - INTERVAL 10 DAY AND e.t < c.t0) AS met
  FROM base c);
