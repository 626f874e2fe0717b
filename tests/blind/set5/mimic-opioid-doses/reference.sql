CREATE TABLE ev AS SELECT p,t,'Oxycodone' arm FROM given WHERE w(nm,'oxycodone')
 UNION SELECT p,t,'Hydromorphone' arm FROM given WHERE w(nm,'hydromorphone');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age BETWEEN 35 AND 79) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((SELECT count(DISTINCT t::DATE) FROM lab x WHERE x.p=b.p AND i=50912 AND t::DATE>=z::DATE-INTERVAL 12 MONTH AND t<z)>=3) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT max(v) FROM lab x WHERE x.p=b.p AND i=50931 AND hb(t,z,48)),9) >180)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM dx x WHERE x.p=b.p AND icd(ver,code,'F3[23]','296[23]|311') AND t<z)) AS met FROM b);
