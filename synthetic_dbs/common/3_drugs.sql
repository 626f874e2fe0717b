CREATE TEMP TABLE product AS
WITH drugs AS (
    SELECT drug, regexp_matches(drug, 'parin|insulin|phrine|pressin|mycin|penem|bactam|^cef|midazolam') AS injected,
    FROM (SELECT drug FROM fact_orders UNION SELECT drug FROM fact_doses)
)
SELECT code_for(label) AS code, *, FROM (
    SELECT drug, upper(drug) || if(injected, ' INJ', ' TAB') AS label, if(injected, 'injection', 'oral') AS route, FROM drugs
    UNION ALL VALUES (NULL, 'HEPARIN FLUSH', 'line care'), (NULL, 'SODIUM CHLORIDE FLUSH', 'line care')
);

-- `sort` is real, flush, or mistake: an order that was entered for the wrong drug and retracted.
CREATE TEMP TABLE drug_order AS
WITH real AS (
    SELECT order_id, o.patient, stay, admitted, code AS product, time,
    FROM fact_orders o JOIN product USING (drug) LEFT JOIN visit ON encounter = o.admission
), every AS (
    SELECT *, 'real' AS sort, FROM real
    UNION ALL
    SELECT NULL, patient, stay, admitted, other, time - to_minutes(5 + draw(order_id, 'early', 30)), 'mistake',
    FROM (SELECT *, lead(product) OVER (ORDER BY hash(order_id), order_id) AS other FROM real)
    WHERE other IS NOT NULL AND draw(order_id, 'mistake', 12) = 0
    UNION ALL
    SELECT NULL, patient, stay, admitted, code, after(start_time, n, 'line', 90), 'flush',
    FROM visit JOIN product ON route = 'line care'
    WHERE kind = 'hospital' AND draw(n, label, 4) = 0
)
SELECT *, after(time, n, 'entered', 240) AS entered,
FROM (SELECT row_number() OVER (ORDER BY time, patient, product, stay, sort, order_id) AS n, * FROM every);

-- `outcome` is given, refused, held, cancelled, or mistake: charted as given and then struck out.
CREATE TEMP TABLE charting AS
WITH every AS (
    SELECT o.n AS order_n, d.patient, v.stay, v.admitted, code AS product, d.time, 'given' AS outcome, false AS is_flush,
    FROM fact_doses d JOIN product USING (drug)
    LEFT JOIN drug_order o USING (order_id) LEFT JOIN visit v ON encounter = d.admission
    UNION ALL
    SELECT n, patient, stay, admitted, product, after(time, n, 'due', 25),
        pick(n, 'outcome', ['refused', 'refused', 'held', 'cancelled', 'mistake']), false,
    FROM drug_order
    WHERE sort = 'real'
        AND (draw(n, 'missed', 3) = 0 OR order_id NOT IN (SELECT order_id FROM fact_doses WHERE order_id IS NOT NULL))
    UNION ALL
    SELECT n, patient, stay, admitted, product, after(time, n, 'due', 25), 'given', true,
    FROM drug_order WHERE sort = 'flush'
)
SELECT *, after(time, n, 'entered', 360) AS entered,
FROM (SELECT row_number() OVER (ORDER BY time, patient, product, stay, outcome, order_n) AS n, * FROM every);
