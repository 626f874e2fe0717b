CREATE TABLE arm_events AS
SELECT pid, t, 'Doxycycline' arm FROM rx e WHERE e.drug IN ('doxycycline')
UNION SELECT pid, t, 'Cephalosporin' arm FROM rx e WHERE e.drug IN ('cefaclor', 'cefuroxime');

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
  c.age < 10 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND e.code IN ('65363002') AND e.t::DATE >= c.d0 - INTERVAL 28 DAY AND e.t <= c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I3', met, coalesce(met, false) FROM (SELECT c.pid,
  coalesce((SELECT e.t <= c.d0 - 730 FROM obs e WHERE e.pid = c.pid AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0) ORDER BY e.t DESC, e.t_end DESC LIMIT 1), false) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT count(DISTINCT e.t) FROM dx e WHERE e.pid = c.pid AND e.code IN ('195662009') AND e.t < c.t0) > 1 AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM rx e WHERE e.pid = c.pid AND e.drug IN ('amoxicillin', 'ampicillin', 'penicillin g') AND e.t::DATE >= c.d0 - INTERVAL 18 MONTH AND e.t < c.t0) AS met
FROM base c);
