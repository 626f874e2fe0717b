-- An intensive care database with no calendar: a row for each stay, and minutes from its start.
CREATE TEMP TABLE stay AS SELECT e.*, p.* EXCLUDE (patient), start_time + INTERVAL 90 MINUTE AS zero,
    date_part('year', age(start_time, birth_date)) AS years, coalesce(death <= end_time, false) AS died
FROM encounters e JOIN patients p USING (patient) WHERE kind = 'hospital';
CREATE MACRO minutes(zero, t) AS date_diff('minute', zero, t);

CREATE TABLE unitstays AS SELECT 700000 + encounter AS "UnitStayID", 300000 + encounter AS "HospitalVisitID",
    'P-' || patient AS "PersonKey", CASE sex WHEN 'female' THEN 'Female' WHEN 'male' THEN 'Male' END AS "Gender",
    CASE WHEN years > 89 THEN '> 89' ELSE years::TEXT END AS "Age", ['MICU', 'Neuro ICU'][1 + encounter % 2] AS "UnitType",
    strftime(zero, '%H:%M:%S') AS "UnitAdmitTime", -90 AS "HospitalAdmitOffset",
    strftime(start_time, '%H:%M:%S') AS "HospitalAdmitTime", minutes(zero, end_time) AS "HospitalDischargeOffset",
    strftime(end_time, '%H:%M:%S') AS "HospitalDischargeTime", 2014 + encounter % 2 AS "HospitalDischargeYear",
    CASE WHEN died THEN 'Expired' ELSE 'Alive' END AS "HospitalDischargeStatus",
    minutes(zero, end_time) // 2 AS "UnitDischargeOffset", 'Alive' AS "UnitDischargeStatus", 60 + encounter % 40 AS "AdmitWeight"
FROM stay;

CREATE TEMP TABLE product AS SELECT drug, 1000 + row_number() OVER (ORDER BY drug) AS number FROM orders GROUP BY drug;
CREATE TABLE meds AS SELECT 2 * order_id + cancelled AS "MedID", 700000 + encounter AS "UnitStayID",
    minutes(zero, time) - 20 - 500 * cancelled AS "DrugOrderOffset", minutes(zero, time) - 500 * cancelled AS "DrugStartOffset",
    ['No', 'Yes'][1 + cancelled] AS "OrderCancelled",
    CASE WHEN order_id % 5 > 0 THEN upper(drug) || ' 10 MG TABS' END AS "DrugName", number AS "DrugSeqNo",
    '10 mg' AS "Dosage", ['No', 'Yes'][1 + order_id % 2] AS "PRN", minutes(zero, time) + 900 AS "DrugStopOffset"
FROM orders JOIN stay USING (admission) JOIN product USING (drug), range(2) r(cancelled)
WHERE cancelled = 0 OR order_id % 4 = 0;

CREATE TABLE homedrugs AS SELECT order_id AS "HomeDrugID", 700000 + encounter AS "UnitStayID", -80 AS "DrugOffset",
    drug AS "DrugName"
FROM orders o JOIN stay USING (patient) WHERE o.admission IS NULL;
CREATE TABLE allergies AS SELECT "HomeDrugID" AS "AllergyID", "UnitStayID", -70 AS "AllergyOffset", "DrugName" FROM homedrugs;

CREATE TABLE problems AS SELECT min(diagnosis_id) AS "ProblemID", 700000 + encounter AS "UnitStayID",
    ['True', 'False'][1 + encounter % 2] AS "ActiveAtDischarge", minutes(zero, time) AS "ProblemOffset",
    concat_ws(', ', string_agg(code, ', '), ['780.6', 'R50.9', NULL][1 + encounter % 3]) AS "ICDCodes"
FROM diagnoses JOIN stay USING (admission) GROUP BY encounter, zero, time;

CREATE TABLE labs AS SELECT result_id AS "LabID", 700000 + encounter AS "UnitStayID", minutes(zero, time) AS "LabOffset",
    test AS "LabName", CASE WHEN comparator IS NULL THEN value END AS "LabResult", concat(comparator, value) AS "LabResultText",
    CASE WHEN result_id % 7 > 0 THEN nullif(unit, '') END AS "MeasureSystem", nullif(upper(unit), '') AS "MeasureInterface",
    minutes(zero, time) + 600 AS "RevisedOffset"
FROM results JOIN stay USING (admission)
UNION ALL SELECT 90000 + result_id, 700000 + encounter, minutes(zero, time) + 1, 'urinary creatinine', 80, '80', 'mg/dL', 'MG/DL', 0
FROM results JOIN stay USING (admission) WHERE test = 'sodium';

CREATE TABLE vitals AS SELECT "LabID" AS "VitalID", "UnitStayID", "LabOffset" AS "ObservationOffset",
    60 + "LabID" % 60 AS "HeartRate", 36 + "LabID" % 30 / 10 AS "Temperature" FROM labs;
CREATE TABLE severity AS SELECT "UnitStayID", 9.9 AS "Creatinine", 130 + "UnitStayID" % 9 AS "Sodium" FROM unitstays;
