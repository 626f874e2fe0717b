CREATE TABLE arm_events AS
SELECT pid, t, 'Hydralazine' arm FROM given e WHERE named(e.drug, 'hydralazine')
UNION SELECT pid, t, 'Labetalol' arm FROM given e WHERE named(e.drug, 'labetalol')
UNION SELECT pid, t, 'Nitroglycerin' arm FROM given e WHERE named(e.drug, 'nitroglycerin');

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
  c.age BETWEEN 45 AND 80 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND ((e.ver = 10 AND (left(e.code, 3) BETWEEN 'I10' AND 'I16')) OR (e.ver = 9 AND (left(e.code, 3) BETWEEN '401' AND '405'))) AND e.hadm_id = c.hadm_id) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I3', met, coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'hemoglobin' AND e.t::DATE BETWEEN c.d0 + (-3) AND c.d0 + (0)), 9) >= 10) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (c.sex = 'F' AND c.age > 70) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'metoprolol') AND e.t::DATE >= c.d0 - INTERVAL 2 DAY AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (CASE WHEN (SELECT count(DISTINCT e.t) FROM lab e WHERE e.pid = c.pid AND e.test = 'creatinine' AND e.t::DATE >= c.d0 - INTERVAL 10 DAY AND e.t < c.t0) >= 2 THEN EXISTS (SELECT 1 FROM lab e JOIN lab l ON l.pid = e.pid AND l.test = e.test WHERE e.pid = c.pid AND e.test = 'creatinine' AND e.t::DATE >= c.d0 - INTERVAL 10 DAY AND e.t < c.t0 AND l.t::DATE >= c.d0 - INTERVAL 10 DAY AND l.t < c.t0 AND l.t > e.t AND l.t <= e.t + INTERVAL 48 HOUR AND round((l.v - e.v) * 88.4, 9) >= 17.68) END) AS met
FROM base c);
