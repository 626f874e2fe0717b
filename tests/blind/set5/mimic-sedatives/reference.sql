CREATE TABLE ev AS SELECT p,t,'Dexmedetomidine' arm FROM given WHERE w(nm,'dexmedetomidine')
 UNION SELECT p,t,'Propofol' arm FROM given WHERE w(nm,'propofol');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS NOT FALSE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50813 AND hb(t,z,12) GROUP BY t ORDER BY t DESC LIMIT 1),9) <3)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'fentanyl|morphine') AND t>z AND t<=z+hrs(6))) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS FALSE FROM (SELECT p,((round((SELECT min(v) FROM lab x WHERE x.p=b.p AND i=51265 AND hb(t,z,36)),9) <130)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM px x WHERE x.p=b.p AND icd(ver,code,'021[0-3]','361') AND t::DATE BETWEEN z::DATE+(-2) AND z::DATE+(0))) AS met FROM b);
