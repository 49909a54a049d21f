CREATE TABLE IF NOT EXISTS migrations (file text PRIMARY KEY, commit text NOT NULL);
INSERT INTO migrations VALUES (:'file', :'commit');
