-- The latest version of each resource that is not deleted, parsed, as the view `resources`.
CREATE OR REPLACE TABLE repeated AS
SELECT id, count(*) AS copies, count(updated) = count(*) AS all_dated, count(DISTINCT base_of(full_url)) AS servers
FROM staged WHERE type = '$type' GROUP BY id HAVING count(*) > 1;

CREATE OR REPLACE TABLE latest AS
SELECT min(file) AS file, id, max(updated) AS updated, r, any_value(servers) AS servers FROM (
    SELECT file, id, updated, servers, from_json(json, $shape) AS r
    FROM staged JOIN repeated USING (id) WHERE type = '$type'
    QUALIFY rank() OVER (
        PARTITION BY id ORDER BY CASE WHEN all_dated THEN updated END DESC, try_cast(version AS HUGEINT) DESC NULLS LAST) = 1)
GROUP BY id, r;

INSERT INTO faults SELECT max(file), id, CASE WHEN max(servers) > 1 THEN 'has the id of one from another server. Keep one server''s files'
    ELSE 'differs from another with its id, and neither meta.lastUpdated nor meta.versionId says which is later. Remove the older one' END
FROM latest GROUP BY id HAVING count(*) > 1 OR max(servers) > 1;

CREATE OR REPLACE TABLE gone AS
SELECT id FROM staged JOIN deletions USING (type, id) WHERE type = '$type'
GROUP BY id, deleted_at HAVING NOT coalesce(max(updated) > deleted_at, false);

CREATE OR REPLACE VIEW resources AS
SELECT file, id, r, bases FROM (
    SELECT file, id, from_json(json, $shape) AS r FROM staged ANTI JOIN repeated USING (id) WHERE type = '$type'
    UNION ALL SELECT file, id, r FROM latest
) ANTI JOIN gone USING (id), servers;

INSERT INTO notes SELECT '$type', 'left out as a repeat or an earlier version', sum(copies - 1) FROM repeated;
INSERT INTO notes SELECT '$type', 'left out as deleted', count(*) FROM gone;
INSERT INTO notes SELECT '$type', 'not read, as contained in another resource', sum(len(list_filter(contained, lambda one: one = '$type')))
FROM staged WHERE '$type' NOT IN ('Patient', 'Encounter', 'Medication');
