CREATE TABLE arm_events AS
SELECT pid, t, 'Lorazepam' arm FROM given e WHERE named(e.drug, 'lorazepam')
UNION SELECT pid, t, 'Dexmedetomidine' arm FROM given e WHERE named(e.drug, 'dexmedetomidine')
UNION SELECT pid, t, 'Antipsychotic' arm FROM given e WHERE named(e.drug, 'haloperidol|quetiapine|olanzapine');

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
  c.age >= 50 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM icu e WHERE e.pid = c.pid AND true AND e.t::DATE >= c.d0 - INTERVAL 7 DAY AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT count(DISTINCT e.t::DATE) FROM given e WHERE e.pid = c.pid AND named(e.drug, 'fentanyl') AND e.t::DATE >= c.d0 - INTERVAL 14 DAY AND e.t < c.t0) >= 2 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'bicarbonate' AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1), 9) NOT BETWEEN 22 AND 28) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE 'F32%' OR e.code LIKE 'F33%')) OR (e.ver = 9 AND (e.code LIKE '2962%' OR e.code LIKE '2963%' OR e.code LIKE '311%'))) AND e.t < c.t0) AS met
FROM base c);
