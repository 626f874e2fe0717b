CREATE TABLE ev AS SELECT p,t,'Nitrofurantoin' arm FROM rx WHERE w(nm,'nitrofurantoin')
 UNION SELECT p,t,'Doxycycline' arm FROM rx WHERE w(nm,'doxycycline');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,year(z)-year(born)-(strftime(z,'%m%d')<strftime(born,'%m%d'))::INT age,sex FROM c0 JOIN per USING(p);
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(sex='F') AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((age>=30)::INT+(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'10509002') AND t::DATE>=z::DATE-INTERVAL 10 YEAR AND t<z))::INT+(EXISTS(SELECT 1 FROM rx x WHERE x.p=b.p AND w(nm,'amoxicillin') AND t<z))::INT>=2) AS met FROM b);
INSERT INTO flags SELECT p,'I3',met,true FROM (SELECT p,(NULL::BOOLEAN) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM cond x WHERE x.p=b.p AND w(code,'38822007') AND t<=z) AND age>=25) AS met FROM b);
