CREATE TABLE arm_events AS
SELECT pid, t, 'Aspirin' arm FROM rx e WHERE e.drug IN ('aspirin')
UNION SELECT pid, t, 'Acetaminophen' arm FROM rx e WHERE e.drug IN ('acetaminophen');

CREATE TABLE zero AS SELECT pid, min(t0) t_from, min(t0) t0 FROM (SELECT pid, t t0, t d0 FROM arm_events) c
WHERE c.t0 BETWEEN DATE '1968-07-01' AND DATE '1985-06-30'
  AND NOT EXISTS (SELECT 1 FROM arm_events e WHERE e.pid = c.pid AND true AND e.t::DATE >= c.d0 - INTERVAL 1095 DAY AND e.t < c.t0)
GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE c.t0 BETWEEN DATE '1968-07-01' AND DATE '1985-06-30'
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT age
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  c.age BETWEEN 6 AND 50 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  (c.sex <> 'F'
    OR (NOT EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('mestranol', 'norethindrone') AND e.t::DATE >= c.d0 - INTERVAL 2 YEAR AND e.t < c.t0))) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('396275006', '64766004', '195967001') AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM px e WHERE e.pid = c.pid AND e.code IN ('269911007') AND e.t::DATE BETWEEN c.d0 + (-21) AND c.d0 + (7)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('444814009') AND e.t::DATE >= c.d0 - INTERVAL 180 DAY AND e.t < c.t0) AS met
FROM base c);
