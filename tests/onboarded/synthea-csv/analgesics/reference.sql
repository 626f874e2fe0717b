-- Model-written. A combination product counts for each ingredient.
CREATE TABLE exposure AS
SELECT id, t, 'Acetaminophen' AS arm FROM ordered WHERE names(drug, 'acetaminophen')
UNION ALL
SELECT id, t, 'NSAID' FROM ordered WHERE names(drug, 'ibuprofen|naproxen');

SELECT id AS patient_id, arm, t0 AS index_time,
    years_old(born, t0) >= 18 AS I1,
    gender = 'M' AS I2,
    (SELECT max(number) > 120 FROM result x
        WHERE x.id = c.id AND code = '8480-6' AND t::DATE BETWEEN d0 - 365 AND d0 + 90) AS E1,
    EXISTS (FROM ordered x
        WHERE x.id = c.id AND names(drug, 'hydrocodone|oxycodone') AND t::DATE >= d0 - 30 AND t <= t0) AS E2,
    EXISTS (FROM diagnosis x WHERE x.id = c.id AND code = '271737000' AND d < d0) AS E3,
    EXISTS (FROM visit x WHERE x.id = c.id AND kind = 'emergency' AND t::DATE >= d0 - 30 AND t <= t0) AS E4,
    (SELECT min(number) < 165 FROM result x
        WHERE x.id = c.id AND code = '2093-3' AND t::DATE BETWEEN d0 - 365 AND d0 + 1825) AS E5
FROM first_use('exposure') c JOIN person USING (id);
