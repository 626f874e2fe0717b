CREATE TABLE arm_events AS
SELECT pid, t, 'NSAID' arm FROM rx e WHERE e.drug IN ('ibuprofen', 'naproxen')
UNION SELECT pid, t, 'Aspirin' arm FROM rx e WHERE e.drug IN ('aspirin')
UNION SELECT pid, t, 'Acetaminophen' arm FROM rx e WHERE e.drug IN ('acetaminophen');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) + INTERVAL 14 DAY t0 FROM dx e WHERE e.code IN ('44465007') GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE NOT EXISTS (SELECT 1 FROM death x WHERE x.person_id = c.pid AND x.death_date::DATE <= c.t0)
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT age
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  c.age >= 12 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  coalesce((SELECT e.t <= c.d0 - 3650 FROM obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0) ORDER BY e.t DESC, e.t_end DESC LIMIT 1), false) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('16114001', '65966004', '58150001') AND e.t <= c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('127295002') AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM px e WHERE e.pid = c.pid AND e.code IN ('288086009') AND e.t::DATE >= c.d0 - INTERVAL 36 MONTH AND e.t < c.t0) AS met
FROM base c);
