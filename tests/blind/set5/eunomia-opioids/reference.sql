CREATE TABLE ev AS SELECT p,t,'Hydrocodone' arm FROM rx WHERE w(nm,'hydrocodone')
 UNION SELECT p,t,'Oxycodone' arm FROM rx WHERE w(nm,'oxycodone')
 UNION SELECT p,t,'Meperidine' arm FROM rx WHERE w(nm,'meperidine');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,year(z)-year(born)-(strftime(z,'%m%d')<strftime(born,'%m%d'))::INT age,sex FROM c0 JOIN per USING(p);
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>=16) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM op x WHERE x.p=b.p AND t<=z::DATE-730 AND e>=z)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'65966004|16114001') AND dbi(t,z,90))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM rx x WHERE x.p=b.p AND w(nm,'naproxen|ibuprofen') AND t<z)) AS met FROM b);
INSERT INTO flags SELECT p,'E3',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM proc x WHERE x.p=b.p AND w(code,'80146002') AND t<z)) AS met FROM b);
