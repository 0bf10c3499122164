-- Other work than sqlite.sql's, on which a profile is recorded.
CREATE TABLE stations(code TEXT PRIMARY KEY, height INTEGER, country TEXT);
CREATE TABLE readings(id INTEGER PRIMARY KEY, station TEXT, taken TEXT, tenths INTEGER, rain REAL, flags TEXT);

WITH RECURSIVE s(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM s LIMIT 900)
INSERT INTO stations SELECT printf('S%05d', i * 37 % 9001), i * i % 2300, char(65 + i % 23, 65 + i % 7) FROM s;

CREATE INDEX readings_by_station ON readings(station);
WITH RECURSIVE s(i, x) AS (VALUES (0, 12345) UNION ALL SELECT i + 1, (x * 1103515245 + 12345) % 2147483648 FROM s LIMIT 40000)
INSERT INTO readings(station, taken, tenths, rain, flags)
SELECT printf('S%05d', x / 7 % 900 * 37 % 9001), datetime(1500000000 + x % 90000000, 'unixepoch'), x / 11 % 700 - 250,
  x % 1000 / 8.0, substr('calm,gust,fog,frost,hail', x % 17 + 1, 9) FROM s;
CREATE INDEX readings_by_time ON readings(taken, tenths);

SELECT country, min(tenths), max(tenths), total(rain), count(DISTINCT flags)
FROM readings JOIN stations ON code = station GROUP BY country HAVING count(*) > 200 ORDER BY 4 DESC LIMIT 8;
SELECT substr(taken, 1, 7), avg(tenths) FROM readings WHERE taken BETWEEN '2018' AND '2019-07' GROUP BY 1;
SELECT count(*) FROM readings r WHERE tenths > (SELECT max(height) / 10 FROM stations WHERE code = r.station);
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY station ORDER BY rain DESC) AS place FROM readings);
SELECT count(*), length(group_concat(upper(flags))) FROM readings WHERE flags LIKE '%fo_%' OR instr(taken, ':00');
SELECT max(json_extract(json_array(id, flags, rain), '$[2]')) FROM readings WHERE id < 6000;
SELECT count(*) FROM (SELECT flags, tenths FROM readings UNION SELECT country, height FROM stations);

BEGIN;
UPDATE readings SET tenths = tenths + 3, flags = replace(flags, ',', '; ') WHERE rain > 90;
DELETE FROM readings WHERE station IN (SELECT code FROM stations WHERE height < 300);
COMMIT;
SELECT * FROM readings ORDER BY rain, taken DESC LIMIT 3;
