CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Lorazepam' arm, t FROM r_given WHERE word(name, 'lorazepam')
  UNION SELECT DISTINCT pid, 'Midazolam' arm, t FROM r_given WHERE word(name, 'midazolam');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age >= 45 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM r_adm e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_given e WHERE e.pid = c.pid AND word(name, 'propofol|dexmedetomidine') AND e.t >= c.t0 - INTERVAL 6 HOUR AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(avg(v), 9) > 140 FROM r_lab e WHERE e.pid = c.pid AND test = 'sodium' AND e.t::DATE >= c.t0::DATE - INTERVAL 4 DAY AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_dx e WHERE e.pid = c.pid AND (ver = '10' AND regexp_matches(code, '^(F10)') OR ver = '9' AND regexp_matches(code, '^(291|303|3050)')) AND e.hadm_id = c.hadm_id) >= 1) AS met
  FROM base c);
