PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE locations (name TEXT PRIMARY KEY, location TEXT NOT NULL) STRICT;
INSERT INTO "locations" VALUES('oslo','{"name":"oslo","cluster":{"uid":"cluster","version":"v1.34.0"},"incarnation":0,"replacedAt":null,"collector":{"instance":"first","version":"scripted","sample":false},"holder":3432094350362516376,"rivals":[],"coverage":[{"incarnation":0,"scope":{"kind":"DaemonSet"},"watched":true,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z"},{"incarnation":0,"scope":{"kind":"Deployment"},"watched":true,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z"},{"incarnation":0,"scope":{"kind":"StatefulSet"},"watched":true,"confirmed":"2026-01-02T03:00:00.000Z","firstSeen":"2026-01-02T03:00:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T03:00:00.000Z"}],"gaps":[]}');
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
        observation TEXT,
        UNIQUE (location, namespace, name, kind)
    ) STRICT;
INSERT INTO "records" VALUES('oslo','shop','web','Deployment',0,-4238635736713895286,1767322800000,NULL,'{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","template":"f5d66f64000b75ea","cameUp":true,"steps":{"Observed":["True",1767322800000],"Created":["True",1767322800000],"ReplicasReady":["True",1767322800000]}}','{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","generation":1,"template":"f5d66f64000b75ea","desired":3,"controller":{"observed":true,"updated":3,"ready":3,"revision":1},"wanted":{"name":"web-f5d66f6400","revision":1,"label":"v1","created":"2026-01-01T00:00:00.000Z","active":3,"ready":3,"available":3,"containers":[{"name":"app","image":"registry.example/shop/web:v1","replicas":3,"ready":3,"cpu":100,"memory":128}],"replicas":[{"name":"web-f5d66f6400-x0k9q","ready":true,"restarts":0,"node":"ip-10-0-0-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x1k9q","ready":true,"restarts":0,"node":"ip-10-0-1-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x2k9q","ready":true,"restarts":0,"node":"ip-10-0-2-17.eu-west-1.compute.internal","zone":"eu-west-1a"}]},"endpoint":"http://web.shop.svc.cluster.local:80"}');
CREATE TABLE tokens (hash BLOB PRIMARY KEY, token TEXT NOT NULL) STRICT;
INSERT INTO "tokens" VALUES(X'A0D1150563D9E46696C48F8EDFDA4F8C28728801270BD1238C81AB38EA56D97F','{"token":{"id":"3ce6b3901287","name":"ADSUM_TOKEN","role":"admin","locations":[],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":true}');
INSERT INTO "tokens" VALUES(X'3AA72606BAA794492F6F9D49B4EF3E76F893BCF329614ABF8781291465181658','{"token":{"id":"cfbc1b0bdeb4","name":"","role":"collector","locations":["oslo"],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":false}');
COMMIT;
