CREATE TABLE bases (entry TEXT, base TEXT, PRIMARY KEY (entry, base));
INSERT INTO "bases" VALUES('b09f4947f70684c7','release');
CREATE TABLE failures (repository TEXT, subject TEXT, PRIMARY KEY (repository, subject));
CREATE TABLE outbox (id INTEGER PRIMARY KEY, channel TEXT, payload TEXT, queued REAL, claimed REAL);
CREATE TABLE sightings (location TEXT, version TEXT, seen REAL, PRIMARY KEY (location, version));
PRAGMA user_version = 2;
