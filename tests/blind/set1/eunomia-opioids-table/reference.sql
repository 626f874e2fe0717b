INSERT INTO arm_events SELECT pid, 'Hydrocodone', t FROM drug e WHERE e.name IN ('hydrocodone');
INSERT INTO arm_events SELECT pid, 'Meperidine', t FROM drug e WHERE e.name IN ('meperidine');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use WHERE t BETWEEN DATE '1965-01-01' AND DATE '2014-06-30';

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((b.sex = 'F' AND b.age >= 16) OR (b.sex = 'M' AND b.age >= 21))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('65966004', '58150001', '16114001') AND day_of(e.t) BETWEEN b.d0 + (-7) AND b.d0 + (7)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('396275006') AND e.t <= b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT day_of(e.t)) FROM drug e WHERE e.pid = b.pid AND e.name IN ('acetaminophen') AND e.t < b.t0) >= 3)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (NULL)::BOOLEAN AS met
  FROM base b);
