CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Piperacillin' arm, t FROM r_given WHERE word(name, 'piperacillin')
  UNION SELECT DISTINCT pid, 'Fluoroquinolone' arm, t FROM r_given WHERE word(name, 'ciprofloxacin|levofloxacin')
  UNION SELECT DISTINCT pid, 'Meropenem' arm, t FROM r_given WHERE word(name, 'meropenem');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, age_offset + year(t0) age,
  (SELECT hadm_id FROM r_adm e WHERE e.pid = c.pid AND c.t0 BETWEEN e.t AND e.t_end ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
  FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age >= 21 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  at_least(2, [(SELECT round(max(v), 9) >= 11 FROM r_lab e WHERE e.pid = c.pid AND test = 'wbc' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0), (SELECT round(min(v), 9) < 180 FROM r_lab e WHERE e.pid = c.pid AND test = 'platelets' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0), (SELECT bool_or(round(v, 9) > 25) FROM r_lab e WHERE e.pid = c.pid AND test = 'bun' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0)]) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT bool_or(round(v / uln, 9) > 2) FROM r_lab e WHERE e.pid = c.pid AND test = 'ast' AND e.t::DATE >= c.t0::DATE - INTERVAL 7 DAY AND e.t < c.t0) OR (SELECT round(min(v), 9) < 2.8 FROM r_lab e WHERE e.pid = c.pid AND test = 'albumin' AND e.t::DATE >= c.t0::DATE - INTERVAL 7 DAY AND e.t < c.t0)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t::DATE) FROM r_given e WHERE e.pid = c.pid AND word(name, 'vancomycin') AND e.t::DATE >= c.t0::DATE - INTERVAL 30 DAY AND e.t < c.t0) >= 2) AS met
  FROM base c);
