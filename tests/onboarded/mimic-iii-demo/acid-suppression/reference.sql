-- Model-written. Orders have no time of day, so every window is compared on dates.
CREATE TABLE exposure AS
SELECT id, d::TIMESTAMP AS t, CASE
    WHEN names(drug, 'pantoprazole|omeprazole|lansoprazole') THEN 'PPI'
    WHEN names(drug, 'famotidine|ranitidine') THEN 'H2 blocker' END AS arm
FROM ordered;

CREATE TABLE cohort AS
SELECT c.*, years_old(born, t0) AS age, (
    SELECT hadm_id FROM admission a WHERE a.id = c.id AND d0 BETWEEN a.t::DATE AND a.ended::DATE
    ORDER BY a.t DESC, a.ended DESC LIMIT 1) AS index_admission
FROM first_use('exposure') c JOIN person USING (id);

SELECT id AS patient_id, arm, t0 AS index_time,
    age BETWEEN 45 AND 89 AS I1,
    EXISTS (FROM icu x WHERE x.id = c.id AND d0 BETWEEN x.t::DATE AND x.ended::DATE) AS I2,
    (SELECT round(avg(DISTINCT number), 9) < 2 FROM lab x
        WHERE x.id = c.id AND test = 'creatinine' AND t::DATE BETWEEN d0 - 2 AND d0
        GROUP BY t ORDER BY t DESC LIMIT 1) AS I3,
    (SELECT min(number) < 150 FROM lab x
        WHERE x.id = c.id AND test = 'platelets' AND t::DATE BETWEEN d0 - 7 AND d0 - 1) AS E1,
    EXISTS (FROM ordered x WHERE x.id = c.id AND names(drug, 'warfarin|clopidogrel') AND d BETWEEN d0 - 30 AND d0) AS E2,
    EXISTS (FROM diagnosis x
        WHERE x.hadm_id = index_admission AND code[:3] IN ('578', '570', '571', '572', '573')) AS E3,
    EXISTS (FROM diagnosis x
        WHERE x.id = c.id AND t::DATE < d0 AND code[:3] IN ('428', '287')) AS E4
FROM cohort c;
