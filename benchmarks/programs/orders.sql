PRAGMA temp_store = MEMORY;

CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
INSERT INTO customers
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
SELECT n, printf('customer %x', n * 2654435761 % 4294967296), n * 7919 % 53 FROM numbers;

CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER, note TEXT);
CREATE INDEX orders_by_customer ON orders (customer);
INSERT INTO orders
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 600000)
SELECT n, n * 48271 % 50000 + 1, n * 16807 % 9973, hex(n * 69621 % 1000003) FROM numbers;

SELECT region, count(*), sum(amount)
FROM orders JOIN customers ON customers.id = customer
GROUP BY region ORDER BY 3 DESC LIMIT 3;

UPDATE orders SET amount = amount + 1 WHERE note LIKE '%37%';
SELECT count(DISTINCT note), sum(amount) FROM orders;
