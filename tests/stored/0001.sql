BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audit_log (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	CONSTRAINT pk_audit_log PRIMARY KEY (id), 
	CONSTRAINT fk_audit_log_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "audit_log" VALUES('06640f6e9a5fcb257a1f87e45c8d2eb7','default','command line','key.made','3b1163ed28f7');
INSERT INTO "audit_log" VALUES('06640f6ead26cf3d79fdb794480e5ca2','default','admin.key (3b1163ed28f7)','policy.saved','no-faces');
INSERT INTO "audit_log" VALUES('06640f6eb69d3df8b8a2fefdc5fe5115','default','admin.key (3b1163ed28f7)','job.created','06640f6eb4c2e1b5cf1dd2809bac5cea');
INSERT INTO "audit_log" VALUES('06640f6eb9a4091468437ed6c1642770','default','admin.key (3b1163ed28f7)','job.reviewed.approve','06640f6eb4c2e1b5cf1dd2809bac5cea');
INSERT INTO "audit_log" VALUES('06640f6eb9c3caf28ea5e44acf8dec39','default','admin.key (3b1163ed28f7)','job.created','06640f6eb9b504186d1797e8c53cc81f');
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	job_id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	sha256 VARCHAR, 
	policy_version VARCHAR NOT NULL, 
	inherited BOOLEAN NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_decisions PRIMARY KEY (id), 
	CONSTRAINT fk_decisions_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "decisions" VALUES(1,'06640f6eb4c2e1b5cf1dd2809bac5cea','default','81606ad116caed2672993fb1790ed3692bbf6dae72f9d41c8123850f5e02c4a2','c202315a4f42',0,'{"decision": "approve", "note": "A portrait.", "by": "admin.key", "at": "2027-01-02T05:21:45.206955Z", "inherited_from": null}');
CREATE TABLE deliveries (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	job_id VARCHAR, 
	endpoint_id VARCHAR, 
	url VARCHAR NOT NULL, 
	receiver VARCHAR NOT NULL, 
	type VARCHAR NOT NULL, 
	body VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	due_at DATETIME NOT NULL, 
	tries INTEGER NOT NULL, 
	log JSON NOT NULL, 
	CONSTRAINT pk_deliveries PRIMARY KEY (id), 
	CONSTRAINT fk_deliveries_endpoint_id FOREIGN KEY(endpoint_id) REFERENCES endpoints (id) ON DELETE CASCADE, 
	CONSTRAINT fk_deliveries_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_deliveries_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
CREATE TABLE endpoints (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	url VARCHAR NOT NULL, 
	events JSON NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	secret VARCHAR NOT NULL, 
	old_secret VARCHAR, 
	rotated_at DATETIME, 
	CONSTRAINT pk_endpoints PRIMARY KEY (id), 
	CONSTRAINT fk_endpoints_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
CREATE TABLE evidence (
	id INTEGER NOT NULL, 
	job_id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	gzipped_json BLOB NOT NULL, 
	CONSTRAINT pk_evidence PRIMARY KEY (id), 
	CONSTRAINT fk_evidence_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "evidence" VALUES(1,'06640f6eb4c2e1b5cf1dd2809bac5cea','default','81606ad116caed2672993fb1790ed3692bbf6dae72f9d41c8123850f5e02c4a2',X'1F8B08006989386B00FFBD565B8EE23010BC0AF27736228F099003EC2546A3C8C41DB026B191EDCC3242DC7DCB0E900CB0D2EE0AE603646C777755F5C31C58A34DC71D2B9388EDE48E5AA928FCE84848CECA0313BDE14E6AC5CA653C8FD82F29DC9695F912EB2DC9CD16B6E9228D58AD95E3B036AC64F068B47DE72C621F5290AE6A2DA8C6C1362D726C6EB9AD782FA46665C35B4BE76BCEF0FADD22FED1FBFB20C337407360B4E71D5C0BC48D174511B156AB0D59576DF88E95F37815B1C6F08E6C656B6DFCBD04147A65880BBE6EE1E3F5C0ACE306604F1E48E15660844BD6D363CEF4AAE60EE611130432ADDFDCD24C50D7EFC9CC2C97A29CFD942DCD604E62B63304AABDA1F61336013DE0809F1482E032903BBE818DAD4DEFA4FAF46C2C412B51B55ABF578DD19DDF6B784D55036F1EEC3CCE41C8EF5C7E7B1713338236F0358F217C0347101D6B5C6AA412526DA021188304D5CE1F3205B59D07D92113E075600A7A0D07A4C8FDC8D2B9F2E9226343B2599DBC8865BAC8A0A060F0DCF235B5DE2F1B60561B52D2F1567264176641B6298D88AD7BE734125AD17EA7ED7061B05D7BD1DDEDFEE87334B96FC055FFD52F4DDD016AFB39C545381E6172D3EDA4B3777626482FFA8348707705E91ED6806A22C717B6E3FE4598F3D65BC4F4DA92F908AD3664EF54AF735FA3A15AB1CAB2509AC8EAE91A0CFF5076BEB0372195AFDE85FF24C30736935A3A57693489B8F2714E3157C5E21B6226F1F21213EB6F8999C6181281255637CA1E868A47277C2DEA30617C329639BA74ADF741E00453091D982EF09D14895F2F8BB7E333D293C6732FCF19F85572FE15B6077C861D502F1E831AC3948E634D65972AC6EA7FB4C6D01FB51E40E7A3D6AB97C7A01E06F614F6D80A597CDB0A7FA13626F435F097003CF32456D97380E395BBF4D3E9C57BFADCC841EA5C98B97F991E1EF1AAA872FF4E863EC0EA29A3F12620CAF014B078CA8C0A013135EEFC9DB10E8F66E7DF069C77DABF0095D5BDA9318D54DFB6F89FF11B0E36CDAFCF090000');
CREATE TABLE idempotency_keys (
	tenant VARCHAR NOT NULL, 
	"key" VARCHAR NOT NULL, 
	holder VARCHAR NOT NULL, 
	job_id VARCHAR, 
	fingerprint VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_idempotency_keys PRIMARY KEY (tenant, "key"), 
	CONSTRAINT fk_idempotency_keys_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_idempotency_keys_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
CREATE TABLE job_models (
	job_id VARCHAR NOT NULL, 
	tag VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	CONSTRAINT pk_job_models PRIMARY KEY (job_id, tag), 
	CONSTRAINT fk_job_models_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_models" VALUES('06640f6eb4c2e1b5cf1dd2809bac5cea','c15d8273adad','default');
INSERT INTO "job_models" VALUES('06640f6eb4c2e1b5cf1dd2809bac5cea','nudenet-320n','default');
INSERT INTO "job_models" VALUES('06640f6eb9b504186d1797e8c53cc81f','c15d8273adad','default');
INSERT INTO "job_models" VALUES('06640f6eb9b504186d1797e8c53cc81f','nudenet-320n','default');
CREATE TABLE jobs (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	progress DOUBLE NOT NULL, 
	verdict VARCHAR, 
	scores JSON, 
	review JSON, 
	outcome VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	error JSON, 
	url VARCHAR, 
	secret_url VARCHAR, 
	sha256 VARCHAR, 
	size INTEGER, 
	upload_kept BOOLEAN NOT NULL, 
	expiring_since DATETIME, 
	policy JSON NOT NULL, 
	policy_version VARCHAR NOT NULL, 
	models JSON NOT NULL, 
	external_id VARCHAR, 
	collection VARCHAR, 
	filename VARCHAR, 
	webhook_url VARCHAR, 
	caller_metadata JSON NOT NULL, 
	rank INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, 
	promised_until DATETIME, 
	lease_owner VARCHAR, 
	lease_ends_at DATETIME, 
	started_at DATETIME, 
	finished_at DATETIME, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "jobs" VALUES('06640f6eb4c2e1b5cf1dd2809bac5cea','default','done',1.0,'flagged','{"nudity": 0.846}','{"decision": "approve", "note": "A portrait.", "by": "admin.key", "at": "2027-01-02T05:21:45.206955Z", "inherited_from": null}','publish',4,NULL,NULL,NULL,'81606ad116caed2672993fb1790ed3692bbf6dae72f9d41c8123850f5e02c4a2',70892,1,'2027-01-02 05:21:45.208516','{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}]}','c202315a4f42','[{"name": "nudenet-320n", "version": "c15d8273adad"}]','lecture-1',NULL,NULL,NULL,'{"room": "B12"}',1,1,'2027-01-02 05:21:45.011737',NULL,NULL,NULL,'2027-01-02 05:21:45.019933','2027-01-02 05:21:45.190088');
INSERT INTO "jobs" VALUES('06640f6eb9b504186d1797e8c53cc81f','default','failed',0.0,NULL,NULL,NULL,'hold',3,'{"code": "not_a_video", "message": "The file is a PDF document, not a video."}',NULL,NULL,'86edbaa24831badfa0a8b04bb410141e2ee4182b6d0014493fe262a7a331c20b',8,1,'2027-01-02 05:21:45.226059','{"name": "default", "description": "Exposed genitals, anus, buttocks and female breasts.", "rules": [{"labels": ["anus_exposed", "buttocks_exposed", "female_breast_exposed", "female_genitalia_exposed", "male_genitalia_exposed"], "review_at": null, "flag_at": null, "action": "flag"}]}','e56944c266e5','[{"name": "nudenet-320n", "version": "c15d8273adad"}]',NULL,NULL,NULL,NULL,'{}',1,1,'2027-01-02 05:21:45.218776',NULL,NULL,NULL,'2027-01-02 05:21:45.221800','2027-01-02 05:21:45.226050');
CREATE TABLE keys (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	CONSTRAINT pk_keys PRIMARY KEY (id), 
	CONSTRAINT fk_keys_tenant FOREIGN KEY(tenant) REFERENCES tenants (name), 
	CONSTRAINT uq_keys_digest UNIQUE (digest)
);
INSERT INTO "keys" VALUES('3b1163ed28f7','default','admin.key','admin','3b1163ed28f7a3f29c8b4ca522620d7a33f42f4ed7a18a1720c425b627f6cabb','2027-01-02 05:21:43.160991',NULL);
CREATE TABLE models (
	version VARCHAR NOT NULL, 
	manifest VARCHAR NOT NULL, 
	active BOOLEAN NOT NULL, 
	registered_at DATETIME NOT NULL, 
	CONSTRAINT pk_models PRIMARY KEY (version)
);
CREATE TABLE policies (
	tenant VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_policies PRIMARY KEY (tenant, name), 
	CONSTRAINT fk_policies_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "policies" VALUES('default','no-faces','{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}]}');
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	job_id VARCHAR NOT NULL, 
	evidence_id INTEGER NOT NULL, 
	body JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_reports PRIMARY KEY (id), 
	CONSTRAINT fk_reports_evidence_id FOREIGN KEY(evidence_id) REFERENCES evidence (id) ON DELETE CASCADE, 
	CONSTRAINT fk_reports_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "reports" VALUES(1,'06640f6eb4c2e1b5cf1dd2809bac5cea',1,'{"verdict": "flagged", "score": 0.846, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:04 to 0:08: the demuxer said: File ended prematurely"}], "checked": ["face_female", "face_male"], "scores": {"nudity": 0.846}, "motion_source": null, "segments": [{"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.846, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "coverage": {"examined": 4.766, "longest_gap": 0.9, "frames_scored": 11, "unreadable": [{"start": 4.766, "end": 8.0, "reason": "truncated", "detail": "the demuxer said: File ended prematurely", "track": 0, "hidden": false}]}, "media": {"duration": 8.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1}, "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "no-faces", "version": "c202315a4f42"}}','2027-01-02 05:21:45.191585');
CREATE TABLE tallies (
	tenant VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	total DOUBLE NOT NULL, 
	CONSTRAINT pk_tallies PRIMARY KEY (tenant, name), 
	CONSTRAINT fk_tallies_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "tallies" VALUES('default','jobs:flagged',1.0);
INSERT INTO "tallies" VALUES('default','runs:examine',1.0);
INSERT INTO "tallies" VALUES('default','runs:judge',1.0);
INSERT INTO "tallies" VALUES('default','runs:queue',1.0);
INSERT INTO "tallies" VALUES('default','seconds:examine',1.57600511000055121257e-01);
INSERT INTO "tallies" VALUES('default','seconds:judge',3.15891000354895368218e-04);
INSERT INTO "tallies" VALUES('default','seconds:queue',0.01241);
INSERT INTO "tallies" VALUES('default','jobs:failed',1.0);
CREATE TABLE tenants (
	name VARCHAR NOT NULL, 
	served_at DATETIME NOT NULL, 
	secret VARCHAR NOT NULL, 
	old_secret VARCHAR, 
	rotated_at DATETIME, 
	CONSTRAINT pk_tenants PRIMARY KEY (name)
);
INSERT INTO "tenants" VALUES('default','2027-01-02 05:21:45.222547','whsec_',NULL,NULL);
CREATE TABLE workers (
	name VARCHAR NOT NULL, 
	present_until DATETIME NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_audit_log_tenant_id ON audit_log (tenant, id);
CREATE INDEX ix_endpoints_tenant ON endpoints (tenant);
CREATE INDEX ix_jobs_status_tenant_rank_id ON jobs (status, tenant, rank, id);
CREATE INDEX ix_jobs_tenant_collection_id ON jobs (tenant, collection, id);
CREATE INDEX ix_jobs_tenant_external_id_id ON jobs (tenant, external_id, id);
CREATE INDEX ix_jobs_tenant_id ON jobs (tenant, id);
CREATE INDEX ix_jobs_tenant_outcome_id ON jobs (tenant, outcome, id);
CREATE INDEX ix_jobs_tenant_status_id ON jobs (tenant, status, id);
CREATE INDEX ix_jobs_tenant_verdict_id ON jobs (tenant, verdict, id);
CREATE INDEX ix_jobs_upload_kept_expiring_since ON jobs (upload_kept, expiring_since);
CREATE INDEX ix_decisions_job_id ON decisions (job_id);
CREATE INDEX ix_decisions_tenant_sha256_id ON decisions (tenant, sha256, id);
CREATE INDEX ix_deliveries_endpoint_id ON deliveries (endpoint_id);
CREATE INDEX ix_deliveries_job_id ON deliveries (job_id);
CREATE INDEX ix_deliveries_status_due_at ON deliveries (status, due_at);
CREATE INDEX ix_deliveries_tenant_id ON deliveries (tenant, id);
CREATE INDEX ix_evidence_job_id ON evidence (job_id);
CREATE INDEX ix_evidence_tenant_sha256_id ON evidence (tenant, sha256, id);
CREATE INDEX ix_idempotency_keys_expires_at ON idempotency_keys (expires_at);
CREATE INDEX ix_idempotency_keys_job_id ON idempotency_keys (job_id);
CREATE INDEX ix_job_models_tenant_tag_job_id ON job_models (tenant, tag, job_id);
CREATE INDEX ix_reports_evidence_id ON reports (evidence_id);
CREATE INDEX ix_reports_job_id ON reports (job_id);
COMMIT;
