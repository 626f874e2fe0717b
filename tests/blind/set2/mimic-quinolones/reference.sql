CREATE TABLE arm_events AS
SELECT pid, t, 'Fluoroquinolone' arm FROM given e WHERE named(e.drug, 'ciprofloxacin|levofloxacin')
UNION SELECT pid, t, 'Metronidazole' arm FROM given e WHERE named(e.drug, 'metronidazole');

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
  ((SELECT bool_or(round(e.v, 9) > 11) FROM lab e WHERE e.pid = c.pid AND e.test = 'wbc' AND e.t >= c.t0 - INTERVAL 48 HOUR AND e.t < c.t0)
    OR EXISTS (SELECT 1 FROM dx e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE 'A40%' OR e.code LIKE 'A41%')) OR (e.ver = 9 AND (e.code LIKE '038%'))) AND e.hadm_id = c.hadm_id)
    OR EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'vancomycin|cefepime') AND e.t >= c.t0 - INTERVAL 72 HOUR AND e.t < c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, false) FROM (SELECT c.pid,
  (NOT EXISTS (SELECT 1 FROM icu e WHERE e.pid = c.pid AND true AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0))) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (SELECT bool_or(round(e.v * 17.1, 9) > 25) FROM lab e WHERE e.pid = c.pid AND e.test = 'bilirubin' AND e.t::DATE >= c.d0 - INTERVAL 3 MONTH AND e.t < c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM px e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE '02HV%')) OR (e.ver = 9 AND (e.code LIKE '3893%' OR e.code LIKE '3897%'))) AND e.t::DATE >= c.d0 - INTERVAL 30 DAY AND e.t <= c.t0) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E3', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'meropenem') AND e.t > c.t0 AND e.t <= c.t0 + INTERVAL 48 HOUR) AS met
FROM base c);
