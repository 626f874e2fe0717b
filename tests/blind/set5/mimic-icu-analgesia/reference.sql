CREATE TABLE ev AS SELECT p,t,'Fentanyl' arm FROM given WHERE w(nm,'fentanyl')
 UNION SELECT p,t,'Morphine' arm FROM given WHERE w(nm,'morphine');
CREATE TABLE c0 AS SELECT p,min(arm) arm,z FROM (SELECT p,min(t) a,min(t)+hrs(12) z FROM icu GROUP BY p) l JOIN ev USING(p) WHERE t BETWEEN a AND z AND NOT coalesce((SELECT min(died) FROM adm WHERE adm.p=l.p)<=z,(SELECT dod::DATE FROM patients WHERE subject_id=l.p)<=z::DATE,false) GROUP BY p,z HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM icu x WHERE x.p=b.p AND t<=z AND z<=e)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=50931 AND hb(t,z,24)),9) BETWEEN 99.088 AND 162.144)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((round((SELECT max(v) FROM lab x WHERE x.p=b.p AND i=50813 AND hb(t,z,12)),9) >=3)) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'propofol') AND hb(t,z,12)) AND EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'phenylephrine') AND hb(t,z,12))) AS met FROM b);
