-- The application's database: sqlite3 shop.sqlite < orders.sql
PRAGMA journal_mode = WAL;

CREATE TABLE orders (
  id      INTEGER PRIMARY KEY,
  country TEXT NOT NULL,
  status  TEXT NOT NULL,
  amount  DECIMAL(11,2) NOT NULL
);

INSERT INTO orders VALUES
  (1, 'DE', 'open', 120.00),
  (2, 'DE', 'open', 35.50),
  (3, 'FR', 'open', 80.25),
  (4, 'FR', 'paid', 19.99);
