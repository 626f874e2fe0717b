INSERT INTO arm_events SELECT pid, 'Lactulose', t FROM ordered e WHERE named(e.name, 'lactulose');
INSERT INTO arm_events SELECT pid, 'Simethicone', t FROM ordered e WHERE named(e.name, 'simethicone');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT count(DISTINCT day_of(e.t)) FROM lab e WHERE e.pid = b.pid AND e.test = 'sodium' AND day_of(e.t) >= b.d0 - INTERVAL 1 MONTH AND e.t < b.t0) >= 3)::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, ((SELECT round(avg(e.v), 9) BETWEEN 133 AND 143 FROM lab e WHERE e.pid = b.pid AND e.test = 'sodium' AND day_of(e.t) >= b.d0 - INTERVAL 5 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t LIMIT 1))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT pid, at_least(2, parts) AS met FROM (SELECT b.pid, [
    (SELECT round(avg(e.v), 9) >= 1.2 FROM lab e WHERE e.pid = b.pid AND e.test = 'bilirubin' AND day_of(e.t) >= b.d0 - INTERVAL 30 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1),
    (SELECT round(avg(e.v), 9) >= 1.3 FROM lab e WHERE e.pid = b.pid AND e.test = 'inr' AND day_of(e.t) >= b.d0 - INTERVAL 30 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1),
    (SELECT round(avg(e.v), 9) <= 3.2 FROM lab e WHERE e.pid = b.pid AND e.test = 'albumin' AND day_of(e.t) >= b.d0 - INTERVAL 30 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1),
    (SELECT round(avg(e.v), 9) < 150 FROM lab e WHERE e.pid = b.pid AND e.test = 'platelets' AND day_of(e.t) >= b.d0 - INTERVAL 30 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1)] AS parts FROM base b));

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, ((EXISTS (SELECT 1 FROM dx e WHERE e.pid = b.pid AND regexp_matches(e.code, CASE e.ver WHEN 10 THEN '^(I1[0-5])' ELSE '^(40[1-5])' END) AND e.t < b.t0)
    AND b.sex <> 'M'))::BOOLEAN AS met
  FROM base b);
