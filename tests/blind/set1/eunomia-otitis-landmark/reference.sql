INSERT INTO arm_events SELECT pid, 'Cephalosporin', t FROM drug e WHERE e.name IN ('cefaclor', 'cefuroxime');
INSERT INTO arm_events SELECT pid, 'Penicillin G', t FROM drug e WHERE e.name IN ('penicillin g');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
WITH a AS (SELECT pid, min(t) AS anchor, min(t) + INTERVAL 14 DAY AS t0 FROM cond e WHERE e.code IN ('65363002') GROUP BY pid)
SELECT a.pid, min(arm), a.t0 FROM a JOIN arm_events e ON e.pid = a.pid AND e.t BETWEEN anchor AND t0
WHERE NOT EXISTS (SELECT 1 FROM deaths x WHERE x.pid = a.pid AND x.t <= a.t0)
GROUP BY a.pid, a.t0 HAVING count(DISTINCT arm) = 1;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (b.age < 6)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (coalesce(days_observed(b.pid, b.d0) >= 540, false))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM proc e WHERE e.pid = b.pid AND e.code IN ('269911007', '399208008') AND day_of(e.t) >= b.d0 - INTERVAL 728 DAY AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((EXISTS (SELECT 1 FROM drug e WHERE e.pid = b.pid AND e.name IN ('acetaminophen', 'dextromethorphan') AND e.t < b.t0)
    AND (NOT b.age < 2)))::BOOLEAN AS met
  FROM base b);
