CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Magnesium' arm, t FROM r_given WHERE word(name, 'magnesium sulfate')
  UNION SELECT DISTINCT pid, 'Calcium' arm, t FROM r_given WHERE word(name, 'calcium gluconate');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_icu e WHERE e.pid = c.pid AND true AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_lab e WHERE e.pid = c.pid AND test = 'creatinine' AND e.t::DATE BETWEEN c.t0::DATE + (-1) AND c.t0::DATE + (0)) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT round(avg(v), 9) > 144.128 FROM r_lab e WHERE e.pid = c.pid AND test = 'glucose' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (SELECT CASE WHEN count(DISTINCT e.t) >= 2 THEN coalesce(bool_or(f.t > e.t AND f.t <= e.t + INTERVAL 48 HOUR AND round(1 * (f.v - e.v), 9) >= 0.3), false) END FROM r_lab e JOIN r_lab f USING (pid, test) WHERE e.pid = c.pid AND test = 'creatinine' AND e.t::DATE >= c.t0::DATE - INTERVAL 5 DAY AND e.t < c.t0 AND f.t::DATE >= c.t0::DATE - INTERVAL 5 DAY AND f.t < c.t0) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_given e WHERE e.pid = c.pid AND word(name, 'furosemide') AND e.t > c.t0 AND e.t <= c.t0 + INTERVAL 24 HOUR) >= 1) AS met
  FROM base c);
