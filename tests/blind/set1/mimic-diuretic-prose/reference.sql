INSERT INTO arm_events SELECT pid, 'Furosemide', t FROM given e WHERE named(e.name, 'furosemide');
INSERT INTO arm_events SELECT pid, 'Nitroglycerin', t FROM given e WHERE named(e.name, 'nitroglycerin');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age <= 88)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS NOT FALSE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) BETWEEN 3.6 AND 4.8 FROM lab e WHERE e.pid = b.pid AND e.test = 'potassium' AND day_of(e.t) >= b.d0 - INTERVAL 2 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I3', met, met IS TRUE FROM (
  SELECT b.pid, ((NOT EXISTS (SELECT 1 FROM given e WHERE e.pid = b.pid AND named(e.name, 'amiodarone|digoxin') AND day_of(e.t) >= b.d0 - INTERVAL 7 DAY AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(N17)' ELSE '^(584)' END) AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (((SELECT bool_or(round(e.v, 9) > 20) FROM lab e WHERE e.pid = b.pid AND e.test = 'bun' AND e.t >= b.t0 - INTERVAL 72 HOUR AND e.t < b.t0)
    AND (SELECT bool_or(round(e.v / e.uln, 9) > 1.2) FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND e.t >= b.t0 - INTERVAL 72 HOUR AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM px e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(02HV33Z)' ELSE '^(3893|3897)' END) AND day_of(e.t) BETWEEN b.d0 + (-30) AND b.d0 + (0)))::BOOLEAN AS met
  FROM base b);
