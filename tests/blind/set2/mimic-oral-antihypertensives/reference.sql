CREATE TABLE arm_events AS
SELECT pid, t, 'ACE inhibitor' arm FROM ordered e WHERE named(e.drug, 'lisinopril|captopril')
UNION SELECT pid, t, 'Amlodipine' arm FROM ordered e WHERE named(e.drug, 'amlodipine');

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
  (round((SELECT min(egfr(e.v, c.age, c.sex)) FROM lab e WHERE e.pid = c.pid AND e.test = 'creatinine' AND e.t::DATE >= c.d0 - INTERVAL 30 DAY AND e.t < c.t0), 9) > 50) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT bool_or(round(e.v, 9) >= 5) FROM lab e WHERE e.pid = c.pid AND e.test = 'potassium' AND e.t::DATE >= c.d0 - INTERVAL 7 DAY AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (round((SELECT avg(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'hba1c' AND e.t::DATE >= c.d0 - INTERVAL 12 MONTH AND e.t < c.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1), 9) >= 6.5) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'furosemide') AND e.t::DATE BETWEEN c.d0 + (-7) AND c.d0 + (-1)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E4', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM icu e WHERE e.pid = c.pid AND true AND e.t < c.t0) AS met
FROM base c);
