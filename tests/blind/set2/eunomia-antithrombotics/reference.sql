CREATE TABLE arm_events AS
SELECT pid, t, 'Clopidogrel' arm FROM rx e WHERE e.drug IN ('clopidogrel')
UNION SELECT pid, t, 'Warfarin' arm FROM rx e WHERE e.drug IN ('warfarin');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) t0 FROM arm_events GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE true
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  year(index_time) - y - (month(index_time) * 100 + day(index_time) < m * 100 + d)::INT age
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  c.age < 85 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  (CASE WHEN coalesce(EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('53741008') AND e.t <= c.t0), false)::INT + coalesce(EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('49436004') AND e.t <= c.t0), false)::INT + coalesce(EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('simvastatin', 'atorvastatin') AND e.t <= c.t0), false)::INT + coalesce(EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('digoxin') AND e.t <= c.t0), false)::INT >= 2 THEN true
    WHEN coalesce(EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('53741008') AND e.t <= c.t0), true)::INT + coalesce(EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('49436004') AND e.t <= c.t0), true)::INT + coalesce(EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('simvastatin', 'atorvastatin') AND e.t <= c.t0), true)::INT + coalesce(EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('digoxin') AND e.t <= c.t0), true)::INT < 2 THEN false END) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I3', met, coalesce(met, false) FROM (SELECT c.pid,
  (NOT EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('230690007') AND e.t < c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('13200003') AND e.t < c.t0)
    AND c.age >= 60) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('celecoxib') AND e.t < c.t0)
    AND EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('aspirin') AND e.t < c.t0)) AS met
FROM base c);
