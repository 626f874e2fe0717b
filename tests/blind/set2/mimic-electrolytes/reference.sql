CREATE TABLE arm_events AS
SELECT pid, t, 'Magnesium' arm FROM given e WHERE named(e.drug, 'magnesium sulfate')
UNION SELECT pid, t, 'Calcium' arm FROM given e WHERE named(e.drug, 'calcium gluconate');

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
  (SELECT bool_and(round(e.v, 9) BETWEEN 134 AND 144) FROM lab e WHERE e.pid = c.pid AND e.test = 'sodium' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  (SELECT count(DISTINCT e.t::DATE) FROM lab e WHERE e.pid = c.pid AND e.test = 'creatinine' AND e.t::DATE >= c.d0 - INTERVAL 7 DAY AND e.t < c.t0) >= 2 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  ((round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'bun' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1), 9) > 30)
    OR EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE 'N17%')) OR (e.ver = 9 AND (e.code LIKE '584%'))) AND e.hadm_id = c.hadm_id)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, coalesce(NOT met, false) FROM (SELECT c.pid,
  (round((SELECT min(e.v * 10) FROM lab e WHERE e.pid = c.pid AND e.test = 'albumin' AND e.t::DATE >= c.d0 - INTERVAL 30 DAY AND e.t < c.t0), 9) < 30) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, true FROM (SELECT c.pid,
  NULL::BOOLEAN AS met
FROM base c);
