CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Clopidogrel' arm, t FROM r_drug WHERE word(name, 'clopidogrel')
  UNION SELECT DISTINCT pid, 'Warfarin' arm, t FROM r_drug WHERE word(name, 'warfarin');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age >= 50 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM r_obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end) AND e.t <= c.t0 - 730) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_icd10 e WHERE e.pid = c.pid AND code LIKE 'K922%' AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  (sex = 'M' AND ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('13200003') AND e.t < c.t0) >= 1)) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E3', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'acetaminophen|amoxicillin') AND e.t > c.t0 AND e.t::DATE <= c.t0::DATE + 365) >= 1) AS met
  FROM base c);
