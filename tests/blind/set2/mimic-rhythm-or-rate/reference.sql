CREATE TABLE arm_events AS
SELECT pid, t, 'Rhythm control' arm FROM given e WHERE named(e.drug, 'amiodarone')
UNION SELECT pid, t, 'Rate control' arm FROM given e WHERE named(e.drug, 'diltiazem|digoxin');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) t0 FROM arm_events GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE true
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  age_offset + year(index_time) age,
  (SELECT hadm_id FROM adm e WHERE e.pid = pt.pid AND e.t <= index_time AND (e.t_end IS NULL OR e.t_end >= index_time) ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'potassium' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1), 9) >= 4) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  ((SELECT bool_and(round(e.v, 9) <= 2) FROM lab e WHERE e.pid = c.pid AND e.test = 'creatinine' AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0)
    AND EXISTS (SELECT 1 FROM lab e WHERE e.pid = c.pid AND e.test = 'hemoglobin' AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'norepinephrine|phenylephrine|vasopressin') AND e.t >= c.t0 - INTERVAL 12 HOUR AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, coalesce(NOT met, false) FROM (SELECT c.pid,
  (SELECT bool_or(round(e.v, 9) > 4) FROM lab e WHERE e.pid = c.pid AND e.test = 'lactate' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE 'I50%')) OR (e.ver = 9 AND (e.code LIKE '428%'))) AND e.t < c.t0) AS met
FROM base c);
