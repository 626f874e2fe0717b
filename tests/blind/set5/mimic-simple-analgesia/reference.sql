CREATE TABLE ev AS SELECT p,t,'NSAID' arm FROM ordered WHERE w(nm,'ketorolac|ibuprofen')
 UNION SELECT p,t,'Acetaminophen' arm FROM ordered WHERE w(nm,'acetaminophen');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>=21) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(age<65 OR (round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50912 AND db(t,z,30) GROUP BY t ORDER BY t DESC LIMIT 1),9) <1.2)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT max(v) FROM lab x WHERE x.p=b.p AND i=51237 AND db(t,z,3)),9) >1.4)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM ordered x WHERE x.p=b.p AND w(nm,'heparin') AND t<=z)) AS met FROM b);
INSERT INTO flags SELECT p,'E3',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM icu x WHERE x.p=b.p AND t<=z AND z<=e)) AS met FROM b);
