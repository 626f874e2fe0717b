CREATE TABLE ev AS SELECT p,t,'Amiodarone' arm FROM given WHERE w(nm,'amiodarone')
 UNION SELECT p,t,'Metoprolol' arm FROM given WHERE w(nm,'metoprolol');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age BETWEEN 45 AND 90) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50971 AND hbi(t,z,24) GROUP BY t ORDER BY t DESC LIMIT 1),9) BETWEEN 3.8 AND 5.2)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM dx x WHERE x.p=b.p AND icd(ver,code,'I48','4273') AND t<z)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'norepinephrine|phenylephrine') AND hb(t,z,6))) AS met FROM b);
