CREATE TABLE ev AS SELECT p,t,'Aspirin' arm FROM rx WHERE w(nm,'aspirin')
 UNION SELECT p,t,'Acetaminophen' arm FROM rx WHERE w(nm,'acetaminophen');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM (SELECT * FROM ev x WHERE t BETWEEN DATE '1975-01-01' AND DATE '1999-12-31' AND EXISTS(SELECT 1 FROM op o WHERE o.p=x.p AND o.t<=x.t-180 AND o.e>=x.t) AND NOT EXISTS(SELECT 1 FROM ev y WHERE y.p=x.p AND y.t<x.t AND y.t>=x.t-365)) QUALIFY t=min(t) OVER (PARTITION BY p)) GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,year(z)-year(born)-(strftime(z,'%m%d')<strftime(born,'%m%d'))::INT age,sex FROM c0 JOIN per USING(p);
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age<50) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(sex<>'M' OR age>=10) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM proc x WHERE x.p=b.p AND w(code,'288086009') AND t::DATE BETWEEN z::DATE+(-7) AND z::DATE+(0))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'195662009') AND t::DATE>=z::DATE-INTERVAL 18 MONTH AND t<z)) AS met FROM b);
INSERT INTO flags SELECT p,'E3',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'13200003') AND t<z)) AS met FROM b);
