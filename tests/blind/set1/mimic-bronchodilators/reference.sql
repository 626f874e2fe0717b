INSERT INTO arm_events SELECT pid, 'Albuterol', t FROM ordered e WHERE named(e.name, 'albuterol');
INSERT INTO arm_events SELECT pid, 'Antimuscarinic', t FROM ordered e WHERE named(e.name, 'ipratropium|tiotropium');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age >= 45 AND b.age < 85)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM lab e WHERE e.pid = b.pid AND e.test = 'bicarbonate' AND e.t >= b.t0 - INTERVAL 24 HOUR AND e.t <= b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT round(max(e.v), 9) > 27 FROM lab e WHERE e.pid = b.pid AND e.test = 'bicarbonate' AND e.t >= b.t0 - INTERVAL 96 HOUR AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM px e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(5A1935Z|5A1945Z|5A1955Z)' ELSE '^(9670|9671|9672)' END) AND day_of(e.t) BETWEEN b.d0 + (-7) AND b.d0 + (0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'prednisone|methylprednisolone') AND e.t <= b.t0))::BOOLEAN AS met
  FROM base b);
