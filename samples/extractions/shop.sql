-- A small source database: sqlite3 shop.sqlite < shop.sql
CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  family TEXT,
  price NUMERIC(10,2),
  listed_on DATE
);
INSERT INTO products VALUES
  (1, 'Centrifugal pump', 'pumps', 1249.00, '2024-01-15'),
  (2, 'Brass valve 3/4"', 'valves', 7.90, '2024-02-29'),
  (3, 'Dosing pump', 'pumps', 389.50, NULL),
  (4, 'Sealing ring', NULL, 0.12, '2024-03-14');
