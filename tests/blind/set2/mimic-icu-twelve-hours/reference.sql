CREATE TABLE arm_events AS
SELECT pid, t, 'Insulin' arm FROM given e WHERE named(e.drug, 'insulin')
UNION SELECT pid, t, 'Vancomycin' arm FROM given e WHERE named(e.drug, 'vancomycin');

CREATE TABLE zero AS SELECT pid, min(t) t_from, min(t) + INTERVAL 12 HOUR t0 FROM icu e WHERE true GROUP BY pid;

CREATE TABLE cohort AS SELECT c.pid::VARCHAR patient_id, min(e.arm)::VARCHAR arm, c.t0::TIMESTAMP index_time
FROM zero c JOIN pt ON pt.pid = c.pid JOIN arm_events e ON e.pid = c.pid AND e.t BETWEEN c.t_from AND c.t0
WHERE NOT EXISTS (SELECT 1 FROM died x WHERE x.pid = c.pid AND coalesce(x.deathtime <= c.t0, x.dod <= c.t0::DATE))
GROUP BY c.pid, c.t0 HAVING count(DISTINCT e.arm) = 1;

CREATE TABLE base AS SELECT pid, index_time t0, index_time::DATE d0, sex,
  age_offset + year(index_time) age,
  (SELECT hadm_id FROM adm e WHERE e.pid = pt.pid AND e.t <= index_time AND (e.t_end IS NULL OR e.t_end >= index_time) ORDER BY e.t DESC, e.t_end DESC LIMIT 1) hadm_id
FROM cohort JOIN pt ON pid = patient_id;

CREATE TABLE flags (patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM icu e WHERE e.pid = c.pid AND true AND e.t <= c.t0 AND (e.t_end IS NULL OR e.t_end >= c.t0)) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'I2', met, coalesce(met, true) FROM (SELECT c.pid,
  (round((SELECT avg(e.v / 18.016) FROM lab e WHERE e.pid = c.pid AND e.test = 'glucose' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) BETWEEN 6 AND 11) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E1', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  (CASE WHEN coalesce((round((SELECT max(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'lactate' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) >= 2.5), false)::INT + coalesce((round((SELECT min(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'platelets' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) < 150), false)::INT + coalesce((round((SELECT max(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'wbc' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) > 14), false)::INT + coalesce(EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'phenylephrine') AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), false)::INT >= 2 THEN true
    WHEN coalesce((round((SELECT max(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'lactate' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) >= 2.5), true)::INT + coalesce((round((SELECT min(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'platelets' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) < 150), true)::INT + coalesce((round((SELECT max(e.v) FROM lab e WHERE e.pid = c.pid AND e.test = 'wbc' AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), 9) > 14), true)::INT + coalesce(EXISTS (SELECT 1 FROM given e WHERE e.pid = c.pid AND named(e.drug, 'phenylephrine') AND e.t >= c.t0 - INTERVAL 24 HOUR AND e.t < c.t0), true)::INT < 2 THEN false END) AS met
FROM base c);

INSERT INTO flags SELECT pid, 'E2', met, NOT coalesce(met, false) FROM (SELECT c.pid,
  EXISTS (SELECT 1 FROM px e WHERE e.pid = c.pid AND ((e.ver = 10 AND (e.code LIKE '0210%' OR e.code LIKE '0211%' OR e.code LIKE '0212%' OR e.code LIKE '0213%')) OR (e.ver = 9 AND (e.code LIKE '361%'))) AND e.hadm_id = c.hadm_id) AS met
FROM base c);
