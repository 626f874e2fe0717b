INSERT INTO arm_events SELECT pid, 'Diphenhydramine', t FROM drug e WHERE e.name IN ('diphenhydramine');
INSERT INTO arm_events SELECT pid, 'Chlorpheniramine', t FROM drug e WHERE e.name IN ('chlorpheniramine');
INSERT INTO arm_events SELECT pid, 'Doxylamine', t FROM drug e WHERE e.name IN ('doxylamine');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age BETWEEN 2 AND 55)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (coalesce(days_observed(b.pid, b.d0) >= 2000, false))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM cond e WHERE e.pid = b.pid AND e.code IN ('233678006', '40055000') AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT e.t) FROM cond e WHERE e.pid = b.pid AND e.code IN ('195662009') AND day_of(e.t) >= b.d0 - INTERVAL 8 YEAR AND e.t < b.t0) > 1)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('amoxicillin') AND e.t > b.t0 AND day_of(e.t) <= b.d0 + 180))::BOOLEAN AS met
  FROM base b);
