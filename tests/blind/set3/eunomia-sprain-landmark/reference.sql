CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'NSAID' arm, t FROM r_drug WHERE word(name, 'ibuprofen|naproxen')
  UNION SELECT DISTINCT pid, 'Acetaminophen' arm, t FROM r_drug WHERE word(name, 'acetaminophen');
CREATE TABLE entry AS SELECT pid, min(arm) arm, t0 FROM (SELECT pid, min(t) anchor, min(t) + 14 t0 FROM r_cond WHERE code = '44465007' GROUP BY pid)
  JOIN arm_events e USING (pid) JOIN r_pt p USING (pid) WHERE e.t BETWEEN anchor AND t0 AND NOT coalesce(p.dod <= t0, false)
  GROUP BY pid, t0 HAVING count(DISTINCT arm) = 1;
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age BETWEEN 10 AND 60 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM r_obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR c.t0 <= e.t_end) AND e.t <= c.t0 - 3650) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('16114001', '65966004') AND e.t < c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'aspirin') AND e.t::DATE BETWEEN c.t0::DATE + (-1825) AND c.t0::DATE + (-15)) >= 1) AS met
  FROM base c);
