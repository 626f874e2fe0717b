CREATE TABLE ev AS SELECT p,t,'Amoxicillin' arm FROM rx WHERE w(nm,'amoxicillin')
 UNION SELECT p,t,'Penicillin V' arm FROM rx WHERE w(nm,'penicillin v');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM (SELECT * FROM ev x WHERE t BETWEEN DATE '1990-01-01' AND DATE '2012-12-31' AND EXISTS(SELECT 1 FROM op o WHERE o.p=x.p AND o.t<=x.t-365 AND o.e>=x.t) AND NOT EXISTS(SELECT 1 FROM ev y WHERE y.p=x.p AND y.t<x.t AND y.t>=x.t-730)) QUALIFY t=min(t) OVER (PARTITION BY p)) GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,year(z)-year(born)-(strftime(z,'%m%d')<strftime(born,'%m%d'))::INT age,sex FROM c0 JOIN per USING(p);
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>=12) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'36971009|43878008') AND t::DATE BETWEEN z::DATE+(-14) AND z::DATE+(0))) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT count(DISTINCT t) FROM cond x WHERE x.p=b.p AND code='65363002' AND t<z)>=2) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM rx x WHERE x.p=b.p AND w(nm,'acetaminophen') AND db(t,z,365))) AS met FROM b);
