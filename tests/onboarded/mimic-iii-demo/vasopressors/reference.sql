-- Model-written. CareVue charts both drugs under their brands.
CREATE TABLE dose AS FROM given;
CREATE TABLE exposure AS
SELECT id, t, CASE
    WHEN names(drug, 'norepinephrine|levophed') THEN 'Norepinephrine'
    WHEN names(drug, 'phenylephrine|neosynephrine') THEN 'Phenylephrine' END AS arm
FROM dose;

CREATE TABLE cohort AS
SELECT c.*, gender, years_old(born, t0) AS age, (
    SELECT hadm_id FROM admission a WHERE a.id = c.id AND t0 BETWEEN a.t AND a.ended
    ORDER BY a.t DESC, a.ended DESC LIMIT 1) AS index_admission
FROM first_use('exposure') c JOIN person USING (id);

SELECT id AS patient_id, arm, t0 AS index_time,
    age >= 50 AS I1,
    (SELECT max(number) > 1.5 FROM lab x
        WHERE x.id = c.id AND test = 'lactate' AND t >= t0 - INTERVAL 24 HOUR AND t < t0) AS I2,
    gender = 'F' AND age >= 85 AS E1,
    (SELECT round(avg(DISTINCT number) * 88.4, 9) > 221 FROM lab x
        WHERE x.id = c.id AND test = 'creatinine' AND t >= t0 - INTERVAL 48 HOUR AND t < t0
        GROUP BY t ORDER BY t DESC LIMIT 1) AS E2,
    EXISTS (FROM dose x WHERE x.id = c.id AND names(drug, 'propofol') AND t >= t0 - INTERVAL 24 HOUR AND t < t0) AS E3,
    EXISTS (FROM ordered x WHERE x.id = c.id AND names(drug, 'furosemide') AND d BETWEEN d0 - 7 AND d0 - 1) AS E4,
    EXISTS (FROM diagnosis x WHERE x.hadm_id = index_admission AND code LIKE '42731%') AS E5,
    (SELECT count(DISTINCT t) >= 2 FROM admission x WHERE x.id = c.id AND t::DATE >= d0 - 365 AND t < t0) AS E6
FROM cohort c;
