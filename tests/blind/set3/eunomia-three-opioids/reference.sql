CREATE TABLE arm_events AS
  SELECT DISTINCT pid, 'Hydrocodone' arm, t FROM r_drug WHERE word(name, 'hydrocodone')
  UNION SELECT DISTINCT pid, 'Oxycodone' arm, t FROM r_drug WHERE word(name, 'oxycodone')
  UNION SELECT DISTINCT pid, 'Meperidine' arm, t FROM r_drug WHERE word(name, 'meperidine');
CREATE TABLE entry AS SELECT pid, min(arm) arm, min(t) t0 FROM (SELECT * FROM arm_events QUALIFY t = min(t) OVER (PARTITION BY pid))
  GROUP BY pid HAVING count(DISTINCT arm) = 1 AND min(t) BETWEEN '1975-01-01' AND '2016-12-31';
CREATE TABLE base AS SELECT c.*, sex, year(t0) - y - (month(t0) * 100 + day(t0) < md)::INT age FROM entry c JOIN r_pt USING (pid);
CREATE TABLE cohort AS SELECT pid::VARCHAR patient_id, arm::VARCHAR arm, t0::TIMESTAMP index_time FROM base;
CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);
INSERT INTO flags SELECT pid, 'I1', met, met IS true FROM (SELECT c.pid,
  age >= 16 AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I2', met, met IS true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_proc e WHERE e.pid = c.pid AND code IN ('274474001', '288086009') AND e.t::DATE >= c.t0::DATE - INTERVAL 4 WEEK AND e.t <= c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'I3', met, true FROM (SELECT c.pid,
  NULL::BOOLEAN AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E1', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_cond e WHERE e.pid = c.pid AND code IN ('64859006') AND e.t <= c.t0) >= 1) AS met
  FROM base c);
INSERT INTO flags SELECT pid, 'E2', met, met IS NOT true FROM (SELECT c.pid,
  ((SELECT count(DISTINCT e.t) FROM r_drug e WHERE e.pid = c.pid AND word(name, 'amoxicillin') AND e.t::DATE >= c.t0::DATE - INTERVAL 20 YEAR AND e.t < c.t0) >= 2) AS met
  FROM base c);
