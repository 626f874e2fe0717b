INSERT INTO faults SELECT file, id, fault FROM flat WHERE fault IS NOT NULL ORDER BY ALL LIMIT 1;
INSERT INTO notes SELECT '$type', 'left out ' || left_out, count(DISTINCT id) FROM flat WHERE left_out IS NOT NULL GROUP BY ALL;
INSERT INTO notes SELECT '$type', remark, count(DISTINCT id)
FROM (SELECT id, unnest(remarks) AS remark FROM flat WHERE left_out IS NULL) WHERE remark IS NOT NULL GROUP BY ALL;
