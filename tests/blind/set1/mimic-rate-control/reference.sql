INSERT INTO arm_events SELECT pid, 'Amiodarone', t FROM given e WHERE named(e.name, 'amiodarone');
INSERT INTO arm_events SELECT pid, 'Rate control', t FROM given e WHERE named(e.name, 'metoprolol|diltiazem|digoxin');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(I48)' ELSE '^(42731|42732)' END) AND e.hadm_id = b.adm)
    OR EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(I2[0-5])' ELSE '^(41[0-4])' END) AND e.hadm_id = b.adm)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (((NOT b.age >= 70)
    OR (SELECT round(avg(e.v), 9) >= 4.2 FROM lab e WHERE e.pid = b.pid AND e.test = 'potassium' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(E03)' ELSE '^(244)' END) AND e.hadm_id = b.adm)
    OR EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'levothyroxine') AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT day_of(e.t)) FROM given e WHERE e.pid = b.pid AND named(e.name, 'furosemide') AND day_of(e.t) >= b.d0 - INTERVAL 10 DAY AND e.t < b.t0) >= 2)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS FALSE FROM (
  SELECT b.pid, ((SELECT round(min(e.v * 10), 9) < 90 FROM lab e WHERE e.pid = b.pid AND e.test = 'hemoglobin' AND e.t >= b.t0 - INTERVAL 36 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
