-- A repeatable number from 0 to size - 1. Each use has its own salt, so that two draws for one row are unrelated.
CREATE TEMP MACRO draw(n, salt, size) AS CAST(hash(CAST(n AS TEXT) || salt) % size AS INTEGER);
CREATE TEMP MACRO pick(n, salt, options) AS options[draw(n, salt, len(options)) + 1];
CREATE TEMP MACRO padded(n, width) AS printf('%0' || width || 'd', n);
CREATE TEMP MACRO after(time, n, salt, minutes) AS time + to_minutes(5 + draw(n, salt, minutes));

-- A local code that depends on the name alone, so that it is the same for every seed and size.
CREATE TEMP MACRO code_for(name) AS CAST(10000000 + md5_number_lower(name) % 90000000 AS INTEGER);

CREATE TEMP MACRO number_text(number) AS regexp_replace(CAST(CAST(number AS DECIMAL(38, 12)) AS TEXT), '\.?0+$', '');
CREATE TEMP MACRO staff_for(n) AS 1 + draw(n, 'staff', 40);
