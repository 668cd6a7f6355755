CREATE TABLE products (id int PRIMARY KEY, category int, name text, cents int);
INSERT INTO products
SELECT id, id % 20, 'product ' || md5(id::text), 500 + id * 37 % 20000
FROM generate_series(1, 5000) AS id;

CREATE TABLE carts (customer int, product int, quantity int, PRIMARY KEY (customer, product));

CREATE TABLE purchases (id int PRIMARY KEY, customer int, product int);
INSERT INTO purchases
SELECT id, id % 1000, 1 + id * 7 % 5000
FROM generate_series(1, 10000) AS id;
CREATE INDEX ON purchases (customer);

ANALYZE;
