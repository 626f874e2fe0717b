-- Model-written. A diagnosis has only a date: one on the day of time zero is "on or before", but not "history".
CREATE TABLE exposure AS
SELECT id, t, 'Antihypertensive' AS arm FROM ordered WHERE names(drug, 'lisinopril|amlodipine')
UNION ALL
SELECT id, t, 'Statin' FROM ordered WHERE names(drug, 'simvastatin|atorvastatin');

SELECT id AS patient_id, arm, t0 AS index_time,
    years_old(born, t0) BETWEEN 18 AND 64 AS I1,
    EXISTS (FROM diagnosis x WHERE x.id = c.id AND code IN ('59621000', '162864005') AND d <= d0) AS I2,
    EXISTS (FROM visit x WHERE x.id = c.id AND kind = 'inpatient' AND t >= d0 - INTERVAL 5 YEAR AND t < t0) AS E1,
    EXISTS (FROM diagnosis x WHERE x.id = c.id AND code = '40055000' AND d < d0) AS E2,
    EXISTS (FROM ordered x
        WHERE x.id = c.id AND names(drug, 'hydrochlorothiazide') AND t::DATE >= d0 - 30 AND t <= t0) AS E3,
    EXISTS (FROM diagnosis x WHERE x.id = c.id AND code = '59621000' AND d < d0) AS E4
FROM first_use('exposure') c JOIN person USING (id)
WHERE d0 BETWEEN DATE '1980-01-01' AND DATE '2020-12-31';
