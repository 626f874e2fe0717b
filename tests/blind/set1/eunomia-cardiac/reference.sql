INSERT INTO arm_events SELECT pid, 'Verapamil', t FROM drug e WHERE e.name IN ('verapamil');
INSERT INTO arm_events SELECT pid, 'Amlodipine', t FROM drug e WHERE e.name IN ('amlodipine');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age > 50)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT pid, at_least(2, parts) AS met FROM (SELECT b.pid, [
    EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('49436004') AND e.t <= b.t0),
    EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('53741008') AND e.t <= b.t0),
    EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('64859006') AND e.t <= b.t0),
    EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('digoxin') AND e.t <= b.t0)] AS parts FROM base b));

INSERT INTO flags SELECT pid, 'I3', met, met IS TRUE FROM (
  SELECT b.pid, ((b.sex <> 'M'
    OR (NOT EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('16761005', '397881000') AND e.t < b.t0))))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond_icd10 e WHERE e.pid = b.pid AND e.code LIKE 'K922%' AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM proc e WHERE e.pid = b.pid AND e.code IN ('180325003') AND day_of(e.t) BETWEEN b.d0 + (0) AND b.d0 + (365)))::BOOLEAN AS met
  FROM base b);
