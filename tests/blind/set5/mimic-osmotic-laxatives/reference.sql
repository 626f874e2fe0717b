CREATE TABLE ev AS SELECT p,t,'Lactulose' arm FROM ordered WHERE w(nm,'lactulose')
 UNION SELECT p,t,'Polyethylene glycol' arm FROM ordered WHERE w(nm,'polyethylene glycol');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM ordered x WHERE x.p=b.p AND w(nm,'senna|docusate') AND t<=z)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(NOT EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'furosemide') AND hb(t,z,48))) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50862 AND db(t,z,90) GROUP BY t ORDER BY t DESC LIMIT 1),9) <3) OR EXISTS(SELECT 1 FROM dx x WHERE x.p=b.p AND icd(ver,code,'K703|K74','5712|5715') AND h=ih)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50983 AND db(t,z,3) GROUP BY t ORDER BY t DESC LIMIT 1),9) NOT BETWEEN 135 AND 145)) AS met FROM b);
