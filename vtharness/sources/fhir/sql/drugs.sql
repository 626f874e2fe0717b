-- The view `drugs`: each event with its drug, whether that is a concept, a Medication, or a contained one.
CREATE OR REPLACE TABLE parsed AS FROM events;

CREATE OR REPLACE MACRO product_key(link, owner, bases) AS CASE
    WHEN starts_with(link.reference, '#') THEN owner || link.reference
    WHEN link.reference IS NOT NULL THEN url_key(link.reference, 'Medication', bases)
    ELSE identifier_key(link.identifier) END;

CREATE OR REPLACE TABLE products AS
FROM medications UNION ALL SELECT '$type/' || id || '#' || one.id, '$type/' || id, one.code, one.ingredient
FROM (SELECT id, unnest(r.contained) AS one FROM parsed) WHERE one.resourceType IN ('Medication', 'Substance');

CREATE OR REPLACE VIEW product_keys AS
FROM medication_keys UNION ALL SELECT product, product FROM products WHERE contains(product, '#');

-- A product with a name is one item, named with its ingredients. One with none has an item for each ingredient too.
CREATE OR REPLACE TABLE items AS
WITH RECURSIVE ingredients AS (
    SELECT whole.product, part.product AS item,
        coalesce(one.itemCodeableConcept, part.code) AS code, one.itemReference.display AS shown
    FROM (SELECT product, owner, unnest(ingredient) AS one FROM products) AS whole CROSS JOIN servers
    LEFT JOIN product_keys ON key = product_key(one.itemReference, whole.owner, bases)
    LEFT JOIN products AS part ON part.product = product_keys.product
), inside AS (
    SELECT *, 1 AS depth FROM ingredients
    UNION SELECT inside.product, ingredients.item, ingredients.code, ingredients.shown, depth + 1
    FROM inside JOIN ingredients ON ingredients.product = inside.item WHERE depth < 5
), parts AS (
    SELECT DISTINCT product, item, code, coalesce(joined(names_of(code)), shown) AS name FROM inside
    WHERE code IS NOT NULL OR item IS NULL OR item NOT IN (SELECT product FROM ingredients)
), wholes AS (
    SELECT product, code, joined(names_of(code)) AS own, names, n_parts FROM products LEFT JOIN (
        SELECT product, list(DISTINCT name ORDER BY name) AS names, count(*) AS n_parts FROM parts GROUP BY product) USING (product)
)
SELECT product, product AS item, false AS is_ingredient, code, CASE WHEN own IS NOT NULL THEN array_to_string(
    [own] || list_filter(coalesce(names, []), lambda name: NOT contains(lower(own), lower(name) || ' ') AND lower(own) <> lower(name)), '; ') END AS name
FROM wholes WHERE code IS NOT NULL OR n_parts IS NULL
UNION ALL SELECT product, coalesce(item, product), n_parts > 1, parts.code, name FROM parts JOIN wholes USING (product) WHERE own IS NULL;

CREATE OR REPLACE VIEW drugs AS
SELECT parsed.*, item AS medication, coalesce(is_ingredient, false) AS is_ingredient,
    codings(coalesce(r.medicationCodeableConcept, items.code)) AS codings, NULL AS text,
    coalesce(joined(names_of(r.medicationCodeableConcept)), items.name, r.medicationReference.display) AS drug_name,
    of_links || [
        CASE WHEN r.medicationReference IS NOT NULL AND item IS NULL THEN 'whose Medication is not in the source' END,
        CASE WHEN drug_name IS NULL THEN 'whose drug or an ingredient has no text or display, so that a name finds it only through a skill' END
    ] AS remarks
FROM parsed
LEFT JOIN product_keys ON key = product_key(r.medicationReference, '$type/' || id, bases)
LEFT JOIN items USING (product);
