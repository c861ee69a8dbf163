PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE audit (
        id INTEGER PRIMARY KEY,
        attempt TEXT NOT NULL UNIQUE,
        time INTEGER NOT NULL,
        token TEXT NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        refused INTEGER NOT NULL,
        open INTEGER NOT NULL,
        entry TEXT NOT NULL
    ) STRICT;
CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        step TEXT NOT NULL
    ) STRICT;
INSERT INTO "history" VALUES(1,1767322800000,'oslo','shop','web','Deployment','{"event":"seen","state":"ready","reason":"Ready","release":{"version":"v1","images":["registry.example/shop/web:v1"]}}');
CREATE TABLE locations (name TEXT PRIMARY KEY, location TEXT NOT NULL) STRICT;
INSERT INTO "locations" VALUES('oslo','{"name":"oslo","declared":false,"created":"2026-01-02T03:00:00.000Z","cluster":{"uid":"cluster","version":"v1.34.0"},"incarnation":0,"replacedAt":null,"collector":{"instance":"first","version":"scripted","sample":false},"holder":14522523851355992370,"rivals":[],"coverage":[{"incarnation":0,"scope":{"kind":"DaemonSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z","unbrokenSince":"2026-01-02T03:00:00.000Z"},{"incarnation":0,"scope":{"kind":"Deployment"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z","unbrokenSince":"2026-01-02T03:00:00.000Z"},{"incarnation":0,"scope":{"kind":"StatefulSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z","unbrokenSince":"2026-01-02T03:00:00.000Z"}],"gaps":[]}');
CREATE TABLE plan (only INTEGER PRIMARY KEY CHECK (only = 1), plan TEXT NOT NULL) STRICT;
CREATE TABLE records (
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        incarnation INTEGER NOT NULL,
        digest INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        unreadable TEXT,
        memo TEXT,
        observation TEXT, course TEXT,
        UNIQUE (location, namespace, name, kind)
    ) STRICT;
INSERT INTO "records" VALUES('oslo','shop','web','Deployment',0,-4238635736713895286,1767322800000,NULL,'{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","template":"f5d66f64000b75ea","cameUp":true,"steps":{"Accepted":["True",1767322800000],"Observed":["True",1767322800000],"Created":["True",1767322800000],"ReplicasReady":["True",1767322800000],"Routed":["Unknown",1767322800000],"Resolved":["Unknown",1767322800000]}}','{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","generation":1,"template":"f5d66f64000b75ea","desired":3,"controller":{"observed":true,"updated":3,"ready":3,"revision":1},"wanted":{"name":"web-f5d66f6400","revision":1,"label":"v1","created":"2026-01-01T00:00:00.000Z","active":3,"ready":3,"available":3,"containers":[{"name":"app","image":"registry.example/shop/web:v1","replicas":3,"ready":3,"cpu":100,"memory":128}],"replicas":[{"name":"web-f5d66f6400-x0k9q","ready":true,"restarts":0,"node":"ip-10-0-0-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x1k9q","ready":true,"restarts":0,"node":"ip-10-0-1-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x2k9q","ready":true,"restarts":0,"node":"ip-10-0-2-17.eu-west-1.compute.internal","zone":"eu-west-1a"}]},"endpoint":"http://web.shop.svc.cluster.local:80"}','{"versionSince":"2026-01-01T00:00:00.000Z","steadySince":"2026-01-02T03:00:00.000Z","troubleSince":"2026-01-02T03:00:00.000Z"}');
CREATE TABLE sign_ins (hash BLOB PRIMARY KEY, token BLOB NOT NULL, sign_in TEXT NOT NULL) STRICT;
INSERT INTO "sign_ins" VALUES(X'083C387398F740AECC34477885CF2DAC25D7E9C9525811B444AD8F3F54EC4E24',X'C7BB2C1143F7D111DACF938E34997505E8AE26E5ABE7A936655BB63560A2F0C4','{"tokenId":"0a48c64c5363","form":"link","expires":"2026-01-02T04:00:00.000Z"}');
INSERT INTO "sign_ins" VALUES(X'99E5A794E6060A6BD7FC107D8BC1C0430146D5030FE28C71B3E4B32A6A9C3567',X'C7BB2C1143F7D111DACF938E34997505E8AE26E5ABE7A936655BB63560A2F0C4','{"tokenId":"0a48c64c5363","form":"cookie","expires":"2026-01-09T03:00:00.000Z"}');
CREATE TABLE tokens (hash BLOB PRIMARY KEY, token TEXT NOT NULL) STRICT;
INSERT INTO "tokens" VALUES(X'A0D1150563D9E46696C48F8EDFDA4F8C28728801270BD1238C81AB38EA56D97F','{"token":{"id":"90b8cdb15043","name":"ADSUM_TOKEN","role":"admin","locations":[],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":true}');
INSERT INTO "tokens" VALUES(X'7D13497098DE108AF9E35E91BF5672942563F72DB26DE6BF425EDBCC09B14A3C','{"token":{"id":"bee325302426","name":"","role":"collector","locations":["oslo"],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":false}');
INSERT INTO "tokens" VALUES(X'C7BB2C1143F7D111DACF938E34997505E8AE26E5ABE7A936655BB63560A2F0C4','{"token":{"id":"0a48c64c5363","name":"wall","role":"reader","locations":[],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":false}');
CREATE INDEX history_by_workload ON history (name, namespace, id, location);
CREATE INDEX history_by_location ON history (location, namespace, name);
CREATE INDEX audit_refusals ON audit (token) WHERE refused;
CREATE INDEX audit_open ON audit (id) WHERE open;
COMMIT;
