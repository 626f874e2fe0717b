CREATE TABLE ev AS SELECT p,t,'Pantoprazole' arm FROM ordered WHERE w(nm,'pantoprazole')
 UNION SELECT p,t,'Famotidine' arm FROM ordered WHERE w(nm,'famotidine');
CREATE TABLE c0 AS SELECT p,min(arm) arm,z FROM (SELECT p,min(t) a,min(t)+hrs(48) z FROM adm GROUP BY p) l JOIN ev USING(p) WHERE t BETWEEN a AND z AND NOT coalesce((SELECT min(died) FROM adm WHERE adm.p=l.p)<=z,(SELECT dod::DATE FROM patients WHERE subject_id=l.p)<=z::DATE,false) GROUP BY p,z HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM adm x WHERE x.p=b.p AND t<=z AND z<=e)) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((round((SELECT avg(v) FROM lab x WHERE x.p=b.p AND i=51222 AND hb(t,z,48) GROUP BY t ORDER BY t  LIMIT 1),9) >=10)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT CASE WHEN count(*)>0 THEN bool_or(y.t<=x.t+hrs(24) AND round(y.v-x.v,9)>=0.2) END FROM lab x JOIN lab y ON x.p=y.p AND x.i=y.i AND y.t>x.t WHERE x.p=b.p AND x.i=50912 AND hb(x.t,z,48) AND hb(y.t,z,48))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(age>80) AS met FROM b);
