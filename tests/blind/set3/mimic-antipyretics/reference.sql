CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Acetaminophen' arm, t FROM r_given WHERE word(name, 'acetaminophen')
  UNION SELECT DISTINCT pid, 'NSAID' arm, t FROM r_given WHERE word(name, 'ibuprofen|ketorolac');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  (age < 65 OR (SELECT round(arg_max(x, t), 9) <= 1.1 FROM (SELECT e.t, avg(v) x FROM r_lab e WHERE e.pid = c.pid AND test = 'creatinine' AND e.t::DATE >= c.t0::DATE - INTERVAL 3 DAY AND e.t < c.t0 GROUP BY e.t))) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  (NOT ((SELECT count(DISTINCT e.t) FROM r_given e WHERE e.pid = c.pid AND word(name, 'warfarin') AND e.t::DATE >= c.t0::DATE - INTERVAL 14 DAY AND e.t < c.t0) >= 1)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (sex = 'F' AND (SELECT round(min(v), 9) < 10 FROM r_lab e WHERE e.pid = c.pid AND test = 'hemoglobin' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (EXISTS (SELECT 1 FROM r_icu e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end)) AND age >= 60) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, true FROM (SELECT c.pid,
  NULL::BOOLEAN AS met
  FROM base c);
