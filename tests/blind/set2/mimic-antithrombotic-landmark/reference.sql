CREATE TABLE arm_events AS
SELECT pid, t, 'Heparin' arm FROM given e WHERE named(e.drug, 'heparin')
UNION SELECT pid, t, 'Aspirin' arm FROM given e WHERE named(e.drug, 'aspirin');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) + INTERVAL 48 HOUR t0 FROM adm e WHERE true GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE NOT EXISTS (SELECT 1 FROM died x WHERE x.pid = c.pid AND coalesce(x.deathtime <= c.t0, x.dod <= c.t0::DATE))
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  age_offset + year(index_time) age,
  (SELECT hadm_id FROM adm e WHERE e.pid = pt.pid AND e.t <= index_time AND (e.t_end IS NULL OR e.t_end >= index_time) ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM adm e WHERE e.pid = c.pid AND true AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'platelets' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0 GROUP BY e.t ORDER BY e.t ASC LIMIT 1), 9) >= 150) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (CASE WHEN (SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = c.pid AND e.test = 'hemoglobin' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) >= 2 THEN EXISTS (SELECT 1 FROM lab e JOIN lab l ON l.pid = e.pid AND l.test = e.test WHERE e.pid = c.pid AND e.test = 'hemoglobin' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0 AND l.t >= c.t0 - INTERVAL 48 HOUR AND l.t < c.t0 AND l.t > e.t AND l.t <= e.t + INTERVAL 24 HOUR AND round(e.v - l.v, 9) >= 1.5) END) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT max(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'inr' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0), 9) > 1.4) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM icu e WHERE e.pid = c.pid AND true AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0) AS met
FROM base c);
