CREATE TABLE ev AS SELECT p,t,'Lisinopril' arm FROM ordered WHERE w(nm,'lisinopril')
 UNION SELECT p,t,'Amlodipine' arm FROM ordered WHERE w(nm,'amlodipine');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,((sex='F' AND age>=55) OR (sex='M' AND age>=45)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM dx x WHERE x.p=b.p AND icd(ver,code,'I1[0-3]','40[1-4]') AND h=ih)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT bool_or(round(v,9) >=5) FROM lab x WHERE x.p=b.p AND i=50971 AND t::DATE BETWEEN z::DATE+(-7) AND z::DATE+(-1))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,((SELECT count(DISTINCT t) FROM adm x WHERE x.p=b.p AND t::DATE>=z::DATE-INTERVAL 6 MONTH AND t<z)>1) AS met FROM b);
INSERT INTO flags SELECT p,'E3',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=51006 AND db(t,z,7)),9) >25)) AS met FROM b);
