PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE alerts (id TEXT PRIMARY KEY, alert TEXT NOT NULL) STRICT;
INSERT INTO "alerts" VALUES('652717356330c1a0','{"id":"652717356330c1a0","kind":"failed","complaint":{"workload":{"key":{"namespace":"shop","name":"web","kind":"Deployment"},"kind":"failed","reason":"OutOfMemory"}},"labels":{},"members":{"rome":{"since":"2026-01-02T02:02:00.001Z","ailment":{"kind":"failed","cause":"container app ran out of memory; nothing is serving"}}},"fired":"2026-01-02T02:07:00.002Z","grown":"2026-01-02T02:07:00.002Z","revised":"2026-01-02T02:07:00.002Z","resolved":null,"relapses":0,"told":["65a520fdeed1c911"]}');
INSERT INTO "alerts" VALUES('75b764b58ccb5efd','{"id":"75b764b58ccb5efd","kind":"silent","complaint":"unseen","labels":{"env":"prod"},"members":{"oslo":{"since":"2026-01-02T02:02:00.000Z","ailment":{"kind":"silent","cause":"its collector is not connected; its last link ended: the connection was closed"}}},"fired":"2026-01-02T02:07:00.002Z","grown":"2026-01-02T02:07:00.002Z","revised":"2026-01-02T02:07:00.002Z","resolved":null,"relapses":0,"told":["65a520fdeed1c911"]}');
INSERT INTO "alerts" VALUES('6489ef181d28caef','{"id":"6489ef181d28caef","kind":"silent","complaint":"unseen","labels":{},"members":{"bern":{"since":"2026-01-02T02:02:00.000Z","ailment":{"kind":"silent","cause":"its collector is not connected; its last link ended: the connection was closed"},"left":["retired","2026-01-02T02:07:00.003Z"]}},"fired":"2026-01-02T02:07:00.002Z","grown":"2026-01-02T02:07:00.002Z","revised":"2026-01-02T02:07:00.003Z","resolved":"2026-01-02T02:07:00.003Z","relapses":0,"told":["65a520fdeed1c911"]}');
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
CREATE TABLE deliveries (
        receiver TEXT NOT NULL,
        number INTEGER NOT NULL,
        delivery TEXT NOT NULL,
        PRIMARY KEY (receiver, number)
    ) STRICT;
INSERT INTO "deliveries" VALUES('65a520fdeed1c911',4,'{"receiver":"65a520fdeed1c911","number":4,"created":"2026-01-02T02:07:00.003Z","notBefore":"1970-01-01T00:00:00.000Z","alert":{"id":"6489ef181d28caef","status":"resolved","kind":"silent","severity":"critical","message":"bern was retired","location":"bern","locations":["bern"],"labels":{},"details":[{"location":"bern","labels":{},"cause":"its collector is not connected; its last link ended: the connection was closed"}],"since":"2026-01-02T02:02:00.000Z","firedAt":"2026-01-02T02:07:00.002Z","resolvedAt":"2026-01-02T02:07:00.003Z","url":"/?view=locations&location=bern"}}');
CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        location TEXT NOT NULL,
        namespace TEXT NOT NULL,
        name TEXT NOT NULL,
        kind TEXT NOT NULL,
        step TEXT NOT NULL
    ) STRICT;
INSERT INTO "history" VALUES(1,1767319320000,'oslo','shop','web','Deployment','{"event":"seen","state":"ready","reason":"Ready","release":{"version":"v1","images":["registry.example/shop/web:v1"]}}');
INSERT INTO "history" VALUES(2,1767319320000,'bern','shop','web','Deployment','{"event":"seen","state":"ready","reason":"Ready","release":{"version":"v1","images":["registry.example/shop/web:v1"]}}');
INSERT INTO "history" VALUES(3,1767319320000,'kiev','shop','web','Deployment','{"event":"seen","state":"ready","reason":"Ready","release":{"version":"v1","images":["registry.example/shop/web:v1"]}}');
INSERT INTO "history" VALUES(4,1767319320000,'rome','shop','web','Deployment','{"event":"seen","state":"ready","reason":"Ready","release":{"version":"v1","images":["registry.example/shop/web:v1"]}}');
INSERT INTO "history" VALUES(5,1767319320000,'rome','shop','web','Deployment','{"event":"started","state":"failed","release":{"version":"v2","images":["registry.example/shop/web:v2"]}}');
INSERT INTO "history" VALUES(6,1767319320000,'rome','shop','web','Deployment','{"event":"stopped","state":"failed","reason":"OutOfMemory","message":"container app ran out of memory; nothing is serving","release":{"version":"v2","images":["registry.example/shop/web:v2"]}}');
INSERT INTO "history" VALUES(7,1767319380001,'bern','','','','{"event":"wentSilent","message":"its collector is not connected"}');
INSERT INTO "history" VALUES(8,1767319380001,'kiev','','','','{"event":"wentSilent","message":"its collector is not connected"}');
INSERT INTO "history" VALUES(9,1767319380001,'oslo','','','','{"event":"wentSilent","message":"its collector is not connected"}');
INSERT INTO "history" VALUES(10,1767319620002,'bern','','','','{"event":"retired"}');
CREATE TABLE locations (name TEXT PRIMARY KEY, location TEXT NOT NULL) STRICT;
INSERT INTO "locations" VALUES('oslo','{"name":"oslo","labels":{"env":"prod"},"declared":false,"created":"2026-01-02T02:02:00.000Z","cluster":{"uid":"cluster","version":"v1.34.0"},"incarnation":0,"replacedAt":null,"collector":{"instance":"first","version":"scripted","sample":false},"holder":null,"links":1,"linkedAt":"2026-01-02T02:02:00.000Z","parting":"the connection was closed","rivals":[],"coverage":[{"incarnation":0,"scope":{"kind":"DaemonSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null},{"incarnation":0,"scope":{"kind":"Deployment"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null},{"incarnation":0,"scope":{"kind":"StatefulSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null}],"gaps":[]}');
INSERT INTO "locations" VALUES('kiev','{"name":"kiev","labels":{"tier":"edge"},"declared":false,"created":"2026-01-02T02:02:00.000Z","cluster":{"uid":"cluster","version":"v1.34.0"},"incarnation":0,"replacedAt":null,"collector":{"instance":"first","version":"scripted","sample":false},"holder":null,"links":1,"linkedAt":"2026-01-02T02:02:00.000Z","parting":"the connection was closed","rivals":[],"coverage":[{"incarnation":0,"scope":{"kind":"DaemonSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null},{"incarnation":0,"scope":{"kind":"Deployment"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null},{"incarnation":0,"scope":{"kind":"StatefulSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:02:00.000Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"silent","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":null}],"gaps":[]}');
INSERT INTO "locations" VALUES('rome','{"name":"rome","declared":false,"created":"2026-01-02T02:02:00.000Z","cluster":{"uid":"cluster","version":"v1.34.0"},"incarnation":0,"replacedAt":null,"collector":{"instance":"first","version":"scripted","sample":false},"holder":6543963015948758658,"links":1,"linkedAt":"2026-01-02T02:02:00.000Z","rivals":[],"coverage":[{"incarnation":0,"scope":{"kind":"DaemonSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:07:00.001Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":"2026-01-02T02:02:00.000Z"},{"incarnation":0,"scope":{"kind":"Deployment"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:07:00.001Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":"2026-01-02T02:02:00.000Z"},{"incarnation":0,"scope":{"kind":"StatefulSet"},"watched":true,"firstReading":false,"confirmed":"2026-01-02T02:07:00.001Z","firstSeen":"2026-01-02T02:02:00.000Z","obstacle":null,"announced":"live","liveSince":"2026-01-02T02:02:00.000Z","unbrokenSince":"2026-01-02T02:02:00.000Z"}],"gaps":[]}');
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
INSERT INTO "records" VALUES('oslo','shop','web','Deployment',0,-4238635736713895286,1767319320000,NULL,'{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","template":"f5d66f64000b75ea","cameUp":true,"steps":{"Accepted":["True",1767319320000],"Observed":["True",1767319320000],"Created":["True",1767319320000],"ReplicasReady":["True",1767319320000],"Routed":["Unknown",1767319320000],"Resolved":["Unknown",1767319320000]}}','{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","generation":1,"template":"f5d66f64000b75ea","desired":3,"controller":{"observed":true,"updated":3,"ready":3,"revision":1},"wanted":{"name":"web-f5d66f6400","revision":1,"label":"v1","created":"2026-01-01T00:00:00.000Z","active":3,"ready":3,"available":3,"containers":[{"name":"app","image":"registry.example/shop/web:v1","replicas":3,"ready":3,"cpu":100,"memory":128}],"replicas":[{"name":"web-f5d66f6400-x0k9q","ready":true,"restarts":0,"node":"ip-10-0-0-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x1k9q","ready":true,"restarts":0,"node":"ip-10-0-1-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x2k9q","ready":true,"restarts":0,"node":"ip-10-0-2-17.eu-west-1.compute.internal","zone":"eu-west-1a"}]},"endpoint":"http://web.shop.svc.cluster.local:80"}','{"versionSince":"2026-01-01T00:00:00.000Z","steadySince":"2026-01-02T02:02:00.000Z","troubleSince":"2026-01-02T02:02:00.000Z"}');
INSERT INTO "records" VALUES('kiev','shop','web','Deployment',0,-4238635736713895286,1767319320000,NULL,'{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","template":"f5d66f64000b75ea","cameUp":true,"steps":{"Accepted":["True",1767319320000],"Observed":["True",1767319320000],"Created":["True",1767319320000],"ReplicasReady":["True",1767319320000],"Routed":["Unknown",1767319320000],"Resolved":["Unknown",1767319320000]}}','{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","generation":1,"template":"f5d66f64000b75ea","desired":3,"controller":{"observed":true,"updated":3,"ready":3,"revision":1},"wanted":{"name":"web-f5d66f6400","revision":1,"label":"v1","created":"2026-01-01T00:00:00.000Z","active":3,"ready":3,"available":3,"containers":[{"name":"app","image":"registry.example/shop/web:v1","replicas":3,"ready":3,"cpu":100,"memory":128}],"replicas":[{"name":"web-f5d66f6400-x0k9q","ready":true,"restarts":0,"node":"ip-10-0-0-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x1k9q","ready":true,"restarts":0,"node":"ip-10-0-1-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-f5d66f6400-x2k9q","ready":true,"restarts":0,"node":"ip-10-0-2-17.eu-west-1.compute.internal","zone":"eu-west-1a"}]},"endpoint":"http://web.shop.svc.cluster.local:80"}','{"versionSince":"2026-01-01T00:00:00.000Z","steadySince":"2026-01-02T02:02:00.000Z","troubleSince":"2026-01-02T02:02:00.000Z"}');
INSERT INTO "records" VALUES('rome','shop','web','Deployment',0,1615285367536148388,1767319320000,NULL,'{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","template":"0abfafb4bbe73833","cameUp":false,"steps":{"Accepted":["True",1767319320000],"Observed":["True",1767319320000],"Created":["True",1767319320000],"ReplicasReady":["False",1767319320000],"Routed":["Unknown",1767319320000],"Resolved":["Unknown",1767319320000]}}','{"uid":"4b5e57f6eb2f42b9-4000-8000-0123456789","generation":1,"template":"0abfafb4bbe73833","desired":3,"controller":{"observed":true,"updated":3,"ready":0,"revision":1},"wanted":{"name":"web-0abfafb4bb","revision":1,"label":"v2","created":"2026-01-01T00:00:00.000Z","active":3,"ready":0,"available":0,"problem":{"reason":"OutOfMemory","message":"container app ran out of memory","definite":true},"containers":[{"name":"app","image":"registry.example/shop/web:v2","replicas":3,"ready":0,"cpu":100,"memory":128}],"replicas":[{"name":"web-0abfafb4bb-x0k9q","ready":false,"restarts":0,"node":"ip-10-0-0-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-0abfafb4bb-x1k9q","ready":false,"restarts":0,"node":"ip-10-0-1-17.eu-west-1.compute.internal","zone":"eu-west-1a"},{"name":"web-0abfafb4bb-x2k9q","ready":false,"restarts":0,"node":"ip-10-0-2-17.eu-west-1.compute.internal","zone":"eu-west-1a"}]},"endpoint":"http://web.shop.svc.cluster.local:80"}','{"versionSince":"2026-01-02T02:02:00.000Z","steadySince":"2026-01-02T02:02:00.000Z","troubleSince":"2026-01-02T02:02:00.000Z","worked":{"release":{"version":"v1","images":["registry.example/shop/web:v1"]},"until":"2026-01-02T02:02:00.000Z"},"rolling":true,"earlier":["f5d66f64000b75ea"]}');
CREATE TABLE sign_ins (hash BLOB PRIMARY KEY, token BLOB NOT NULL, sign_in TEXT NOT NULL) STRICT;
CREATE TABLE silences (id TEXT PRIMARY KEY, silence TEXT NOT NULL) STRICT;
INSERT INTO "silences" VALUES('ded8f420b048','{"id":"ded8f420b048","locations":[],"selector":"tier=edge","env":null,"created":"2026-01-02T02:02:00.000Z","until":"2026-01-03T02:02:00.000Z","by":"ADSUM_TOKEN","comment":"moving racks"}');
CREATE TABLE tokens (hash BLOB PRIMARY KEY, token TEXT NOT NULL) STRICT;
INSERT INTO "tokens" VALUES(X'A0D1150563D9E46696C48F8EDFDA4F8C28728801270BD1238C81AB38EA56D97F','{"token":{"id":"801a6cd17f2f","name":"ADSUM_TOKEN","role":"admin","locations":[],"namespaces":[],"created":"2026-01-02T03:00:00.000Z"},"givenAtStart":true}');
INSERT INTO "tokens" VALUES(X'DD46E5EC214AA4E49C5AA525E0F19CDE756B4D82F5EC00CCAE62D85CA5035D2D','{"token":{"id":"3875468e2276","name":"","role":"collector","locations":["oslo"],"namespaces":[],"created":"2026-01-02T02:02:00.000Z"},"givenAtStart":false}');
INSERT INTO "tokens" VALUES(X'F8CE44F6A0B9F897B41B42672A91C140AF0B643D72B5342B46D35DF795E29408','{"token":{"id":"0a51f0a4575d","name":"","role":"collector","locations":["kiev"],"namespaces":[],"created":"2026-01-02T02:02:00.000Z"},"givenAtStart":false}');
INSERT INTO "tokens" VALUES(X'A7759ECE10E86ADA24A8AF60D4E23B3220CA2F625309490871972E6679247F2C','{"token":{"id":"99604cc2ee08","name":"","role":"collector","locations":["rome"],"namespaces":[],"created":"2026-01-02T02:02:00.000Z"},"givenAtStart":false}');
INSERT INTO "tokens" VALUES(X'8DCB42F1EDFCB46A9E41A7713DD92FE94FD41C0B8D08776FCD191BE3F75F967F','{"token":{"id":"b617760e3863","name":"","role":"collector","locations":["bern"],"namespaces":[],"created":"2026-01-02T02:02:00.000Z","revokedAt":"2026-01-02T02:07:00.002Z"},"givenAtStart":false}');
CREATE INDEX history_by_workload ON history (name, namespace, id, location);
CREATE INDEX history_by_location ON history (location, namespace, name);
CREATE INDEX audit_refusals ON audit (token) WHERE refused;
CREATE INDEX audit_open ON audit (id) WHERE open;
COMMIT;
