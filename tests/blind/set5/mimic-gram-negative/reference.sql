CREATE TABLE ev AS SELECT p,t,'Meropenem' arm FROM given WHERE w(nm,'meropenem')
 UNION SELECT p,t,'Piperacillin' arm FROM given WHERE w(nm,'piperacillin')
 UNION SELECT p,t,'Quinolone' arm FROM given WHERE w(nm,'ciprofloxacin|levofloxacin');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>=30) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(atleast(2,[(SELECT bool_or(round(v,9) >11) FROM lab x WHERE x.p=b.p AND i=51301 AND hb(t,z,48)),(SELECT bool_or(round(v,9) <150) FROM lab x WHERE x.p=b.p AND i=51265 AND hb(t,z,48)),(SELECT bool_or(round(v,9) <22) FROM lab x WHERE x.p=b.p AND i=50882 AND hb(t,z,48)),(SELECT bool_or(round(v,9) >1.3) FROM lab x WHERE x.p=b.p AND i=50912 AND hb(t,z,48))])) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT count(DISTINCT t::DATE) FROM given x WHERE x.p=b.p AND w(nm,'vancomycin') AND db(t,z,10))>=2) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,((SELECT bool_or(round(v-2*uln,9) >0) FROM lab x WHERE x.p=b.p AND i=50878 AND db(t,z,7))) AS met FROM b);
