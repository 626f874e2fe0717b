CREATE TABLE ev AS SELECT p,t,'Metronidazole' arm FROM given WHERE w(nm,'metronidazole')
 UNION SELECT p,t,'Azithromycin' arm FROM given WHERE w(nm,'azithromycin');
CREATE TABLE c0 AS SELECT p,min(arm) arm,t::TIMESTAMP z FROM (SELECT * FROM ev QUALIFY t=min(t) OVER (PARTITION BY p)) WHERE true GROUP BY p,t HAVING count(DISTINCT arm)=1;
CREATE TABLE b AS SELECT c0.*,anchor_age::INT+year(z)-anchor_year::INT age,gender sex,(SELECT h FROM adm WHERE adm.p=c0.p AND t<=z AND z<=e ORDER BY t DESC,e DESC LIMIT 1) ih FROM c0 JOIN patients ON subject_id=p;
CREATE TABLE cohort AS SELECT p::VARCHAR patient_id,arm::VARCHAR arm,z::TIMESTAMP index_time FROM b;
CREATE TABLE flags(patient_id VARCHAR,criterion_id VARCHAR,met BOOLEAN,passed BOOLEAN);
INSERT INTO flags SELECT p,'I1',met,met IS TRUE FROM (SELECT p,(age>=40 AND EXISTS(SELECT 1 FROM lab x WHERE x.p=b.p AND i=51301 AND hb(t,z,24))) AS met FROM b);
INSERT INTO flags SELECT p,'I2',met,met IS TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM given x WHERE x.p=b.p AND w(nm,'ceftriaxone|cefepime|vancomycin') AND dbi(t,z,2))) AS met FROM b);
INSERT INTO flags SELECT p,'E1',met,met IS NOT TRUE FROM (SELECT p,((SELECT bool_and(round(v,9) <10) FROM lab x WHERE x.p=b.p AND i=51222 AND hb(t,z,72))) AS met FROM b);
INSERT INTO flags SELECT p,'E2',met,met IS NOT TRUE FROM (SELECT p,(EXISTS(SELECT 1 FROM icu x WHERE x.p=b.p AND db(t,z,30))) AS met FROM b);
