CREATE TABLE ev AS SELECT p,t,'Ondansetron' arm FROM ordered WHERE w(nm,'ondansetron')
 UNION SELECT p,t,'Metoclopramide' arm FROM ordered WHERE w(nm,'metoclopramide');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM adm x WHERE x.p=b.p AND t<=z AND z<=e)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM lab x WHERE x.p=b.p AND i=50971 AND db(t,z,2))) AS met FROM b);
INSERT INTO flags SELECT p,'I3',met,met IS TRUE FROM (SELECT p,(age>40 AND age<85) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT min(v) FROM lab x WHERE x.p=b.p AND i=50971 AND db(t,z,2)),9) <3.7)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM ordered x WHERE x.p=b.p AND w(nm,'amiodarone|haloperidol|levofloxacin') AND db(t,z,14))) AS met FROM b);
INSERT INTO flags SELECT p,'E3',met,true FROM (SELECT p,(NULL::BOOLEAN) AS met FROM b);
