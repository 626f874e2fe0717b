CREATE TABLE ev AS SELECT p,t,'Clopidogrel' arm FROM rx WHERE w(nm,'clopidogrel')
 UNION SELECT p,t,'Warfarin' arm FROM rx WHERE w(nm,'warfarin');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,year(z)-year(born)-(strftime(z,'%m%d')<strftime(born,'%m%d'))::INT age,sex FROM c0 JOIN per USING(p);
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>50) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'53741008|49436004') AND t<=z)) AS met FROM b);
INSERT INTO flags SELECT p,'I3',met,met IS TRUE FROM (SELECT p,(NOT EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'74474003') AND t<z)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,(NOT EXISTS(SELECT 1 FROM op x WHERE x.p=b.p AND t<=z::DATE-1095 AND e>=z)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM rx x WHERE x.p=b.p AND w(nm,'simvastatin|digoxin') AND dbi(t,z,30))) AS met FROM b);
