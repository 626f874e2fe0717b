CREATE TABLE arm_events AS
SELECT pid, t, 'Hydrocodone' arm FROM rx e WHERE e.drug IN ('hydrocodone')
UNION SELECT pid, t, 'Oxycodone' arm FROM rx e WHERE e.drug IN ('oxycodone')
UNION SELECT pid, t, 'Meperidine' arm FROM rx e WHERE e.drug IN ('meperidine');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) t0 FROM arm_events GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE c.t0 BETWEEN DATE '1965-01-01' AND DATE '2016-06-30'
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT age
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  ((c.sex = 'F' AND c.age BETWEEN 16 AND 70) OR (c.sex = 'M' AND c.age BETWEEN 21 AND 70)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM px e WHERE e.pid = c.pid AND e.code IN ('274474001', '80146002') AND e.t::DATE >= c.d0 - INTERVAL 7 DAY AND e.t <= c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx_icd10 e WHERE e.pid = c.pid AND e.code LIKE 'K922%' AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT count(DISTINCT e.t::DATE) FROM rx e WHERE e.pid = c.pid AND e.drug IN ('acetaminophen') AND e.t::DATE >= c.d0 - INTERVAL 20 YEAR AND e.t < c.t0) >= 3 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('ibuprofen', 'naproxen') AND e.t::DATE BETWEEN c.d0 + (0) AND c.d0 + (30)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E4', met, true FROM (SELECT c.pid,
  NULL::BOOLEAN AS met
FROM base c);
