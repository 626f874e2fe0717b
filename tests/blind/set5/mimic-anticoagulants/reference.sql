CREATE TABLE ev AS SELECT p,t,'Warfarin' arm FROM ordered WHERE w(nm,'warfarin')
 UNION SELECT p,t,'Enoxaparin' arm FROM ordered WHERE w(nm,'enoxaparin');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,((SELECT bool_and(round(v,9) >=100) FROM lab x WHERE x.p=b.p AND i=51265 AND db(t,z,5))) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,((round((SELECT avg(egfr(v,age,sex)) FROM lab x WHERE x.p=b.p AND i=50912 AND db(t,z,14) GROUP BY t ORDER BY t DESC LIMIT 1),9) >50)) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT CASE WHEN count(*)>0 THEN bool_or(y.t<=x.t+hrs(48) AND round(x.v-y.v,9)>=1.5) END FROM lab x JOIN lab y ON x.p=y.p AND x.i=y.i AND y.t>x.t WHERE x.p=b.p AND x.i=51222 AND db(x.t,z,7) AND db(y.t,z,7))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM ordered x WHERE x.p=b.p AND w(nm,'aspirin|clopidogrel') AND db(t,z,7)) AND NOT age<60) AS met FROM b);
