INSERT INTO arm_events SELECT pid, 'Fluoroquinolone', t FROM ordered e WHERE named(e.name, 'ciprofloxacin|levofloxacin');
INSERT INTO arm_events SELECT pid, 'Metronidazole', t FROM ordered e WHERE named(e.name, 'metronidazole');

CREATE TABLE cohort(patient_id VARCHAR, arm VARCHAR, index_time TIMESTAMP);
INSERT INTO cohort
SELECT * FROM first_use;

CREATE TABLE base AS FROM base_of('cohort');
CREATE TABLE flags(patient_id VARCHAR, criterion_id VARCHAR, met BOOLEAN, passed BOOLEAN);

INSERT INTO flags SELECT pid, 'I1', met, met IS TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM hosp e WHERE e.pid = b.pid AND e.t <= b.t0 AND (e.t_end IS NULL OR e.t_end >= b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'I2', met, met IS TRUE FROM (
  SELECT b.pid, (((SELECT bool_or(round(e.v, 9) >= 10) FROM lab e WHERE e.pid = b.pid AND e.test = 'wbc' AND day_of(e.t) BETWEEN b.d0 + (-2) AND b.d0 + (0))
    OR (SELECT bool_or(round(e.v, 9) > 2) FROM lab e WHERE e.pid = b.pid AND e.test = 'lactate' AND day_of(e.t) BETWEEN b.d0 + (-2) AND b.d0 + (0))))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E1', met, met IS NOT TRUE FROM (
  SELECT b.pid, (((SELECT bool_or(round(e.v / e.uln, 9) > 2) FROM lab e WHERE e.pid = b.pid AND e.test = 'ast' AND day_of(e.t) >= b.d0 - INTERVAL 14 DAY AND e.t < b.t0)
    OR (SELECT bool_or(round(e.v * 17.1, 9) > 25) FROM lab e WHERE e.pid = b.pid AND e.test = 'bilirubin' AND day_of(e.t) >= b.d0 - INTERVAL 14 DAY AND e.t < b.t0)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E2', met, met IS NOT TRUE FROM (
  SELECT b.pid, (((SELECT round(avg(egfr(e.v, b.age, b.sex)), 9) < 60 FROM lab e WHERE e.pid = b.pid AND e.test = 'creatinine' AND day_of(e.t) >= b.d0 - INTERVAL 30 DAY AND e.t < b.t0 GROUP BY e.t ORDER BY e.t DESC LIMIT 1)
    AND (NOT b.age < 60)))::BOOLEAN AS met
  FROM base b);

INSERT INTO flags SELECT pid, 'E3', met, met IS NOT TRUE FROM (
  SELECT b.pid, (EXISTS (SELECT 1 FROM ordered e WHERE e.pid = b.pid AND named(e.name, 'meropenem|azithromycin') AND e.t < b.t0))::BOOLEAN AS met
  FROM base b);
