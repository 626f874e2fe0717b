-- Admissions, emergency visits and clinic visits. One that is not real was booked and then called off.
CREATE TEMP TABLE booking AS
SELECT n, patient, kind, stay, admitted, start_time, end_time, true AS is_real, FROM visit WHERE kind <> 'icu'
UNION ALL
SELECT (SELECT max(n) FROM visit) + n, patient, kind, NULL, NULL, start_time - early, end_time - early, false,
FROM (SELECT *, to_days(3 + draw(n, 'early', 40)) AS early FROM visit)
WHERE kind IN ('hospital', 'outpatient') AND draw(n, 'called off', 8) = 0;

CREATE TEMP TABLE ward AS FROM (VALUES
    (1, 'Medical ICU', 'intensive'),
    (2, 'Surgical ICU', 'intensive'),
    (3, 'Coronary Care', 'intensive'),
    (4, 'ICU Step-down', 'intermediate'),
    (5, '3 North', 'general'),
    (6, '4 South', 'general')
) AS wards(n, name, level);

-- ICU stays, and for each admission the time on its first ward.
CREATE TEMP TABLE placement AS
SELECT n, patient, stay, admitted, 1 + draw(n, 'ward', 3) AS ward, start_time, end_time, FROM visit WHERE kind = 'icu'
UNION ALL
SELECT n, patient, stay, admitted, 4 + draw(n, 'ward', 3), start_time, coalesce(moved, end_time),
FROM visit LEFT JOIN (SELECT stay, min(start_time) AS moved FROM visit WHERE kind = 'icu' GROUP BY stay) USING (stay)
WHERE kind = 'hospital' AND (moved IS NULL OR moved > start_time);
