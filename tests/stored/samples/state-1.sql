PRAGMA user_version = 1;
CREATE TABLE sightings (location TEXT, version TEXT, seen REAL, PRIMARY KEY (location, version));
CREATE TABLE failures (repository TEXT, subject TEXT, PRIMARY KEY (repository, subject));
CREATE TABLE outbox (id INTEGER PRIMARY KEY, channel TEXT, payload TEXT, queued REAL, claimed REAL);
INSERT INTO sightings VALUES ('http://127.0.0.1:1/stable/web', '1.1.0', 1767225600);
INSERT INTO failures VALUES ('acme/gitops', 'the repository');
INSERT INTO outbox VALUES (1, 'ops', '{"text": "Hello"}', strftime('%s', 'now'), 0);
