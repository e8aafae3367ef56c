BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE audit_log (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	CONSTRAINT pk_audit_log PRIMARY KEY (id), 
	CONSTRAINT fk_audit_log_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "audit_log" VALUES('066411f563612f96e7f2b0243480c9df','default','command line','key.made','ac10aa1522c7');
INSERT INTO "audit_log" VALUES('066411f57055c0722c9c7068f8f73293','default','admin.key (ac10aa1522c7)','policy.saved','no-faces');
INSERT INTO "audit_log" VALUES('066411f576bff28d2438c85de77457d5','default','admin.key (ac10aa1522c7)','job.created','066411f5769fdb04bfff50a312e8bc0a');
INSERT INTO "audit_log" VALUES('066411f57c93ca79e26c89304d2540c8','default','admin.key (ac10aa1522c7)','job.reopened','066411f5769fdb04bfff50a312e8bc0a');
INSERT INTO "audit_log" VALUES('066411f57cbd678e832270960efb4039','default','admin.key (ac10aa1522c7)','job.reviewed.approve','066411f5769fdb04bfff50a312e8bc0a');
INSERT INTO "audit_log" VALUES('066411f57eac10fe0d7ebf81225a6d47','default','admin.key (ac10aa1522c7)','job.held','066411f5769fdb04bfff50a312e8bc0a');
INSERT INTO "audit_log" VALUES('066411f57ec2ea0cfc7687b61a0bfd12','default','admin.key (ac10aa1522c7)','job.created','066411f57eb6bf82e1b868d61f75da1d');
CREATE TABLE bundle_choices (
	id INTEGER NOT NULL, 
	tenant VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	CONSTRAINT pk_bundle_choices PRIMARY KEY (id), 
	CONSTRAINT fk_bundle_choices_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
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
INSERT INTO "decisions" VALUES(1,'066411f5769fdb04bfff50a312e8bc0a','default','f266e57e9567fb8264226db433ac7c93a241dd553ea8e48081a4776877b06ff3','c202315a4f42',0,'{"decision": "approve", "note": "A portrait.", "label": "portrait", "context": true, "by": "admin.key", "at": "2027-01-02T08:22:36.073930Z", "inherited_from": null, "reopened": {"note": "A complaint.", "by": "admin.key", "at": "2027-01-02T08:22:36.065251Z"}}');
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
INSERT INTO "evidence" VALUES(1,'066411f5769fdb04bfff50a312e8bc0a','default','f266e57e9567fb8264226db433ac7c93a241dd553ea8e48081a4776877b06ff3',X'1F8B0800CBB3386B00FFB556DB6EE23010FD15E4E76C442EDCF201FB135515997820D62636B29D2E15E2DFF7D840122E55572D7D4166ECB99C39C7E31CD8469B963B56A411DBC91D355251F8D392909C1507263AC39DD48A15CB781AB1BF52B89A15F912EB9AE4B6F6BE0B38545A390E6FC30A868846DB3F9C45EC4D0AD265A50555D8A8D3790E63CD6DC93B21352B36BCB17439E60CAFFE585624471FEF8D0CDFA29A03A33D6F115A206FBC98CF23D668B525EBCA2DDFB1621AAF22B631BC255BDA4A1B7F2E4922D629435CF07583182F07661D3728F61C81144E054438643D3CE64CA72AEEE01E314100D378634D13416DB72733B15C8A62F25B3634813B89C9CE10A076869A77F884EA510EF04921082103B8E36B0400D82C1BAD3D3A1CF0D8CA7527B6848A5E5E01D756A67352BD7BB896D04C118E971BA35B6FDBF08ACA0DD27934D33807626FE9FFFB1023374202C49AC6606683406025AC831D41D1ACBEF7AE36BADBD6BA432DA78AE12395906A8B6AD13934832AE7633005D69C07DB8251F4E7C05408E5374891FB95A553E569276383685895CCC4325D64604230446EF89A1A1F979DD0945B52D2F14672A8046EA1FD63B4115B77CE6908A3A4FD4EDBD38193EFDA93E7EEED43CCC1E5B10357DD755C1A8743A9CDFBB82EC2F6502637ED4E3AFBC032AAB4A7094042B89B921ED51AAA1AB5E30AED60EF1B7331416A7A6DC9BC852B7B62EFACFBA9D77A503D565916240E56CFC7E0F8817CAF74D56BC682F5D2D67A90CC28D1CA873FA75ACD17CF4B851B0A71F6999278D967C2FA0733A531E6494084D55DF30E275143ECD7BA0DC3C8F77B996242ADF51E7C4CE304030C77315DE03799277EBD9CA3FF1B6920E5C127CFFDE478162B693CF5FDB960B8E1E43F10C07940E06BBF20080016DF04E09985D23E5655D6CB17AB2F3030C3F0BBAD3F1F1858CD1E01987F87811BB166F1702DB0BE13EBE71464CB7B08B30021F31CACB24710D22742C0D3D9DFB7F333FA53432407AA8B5C73FF707D2DD1A7B2CAE36C0429FBFA08B9CB74437F1ECF4680F009F32440218D27FEFEFBC73ABC8EAD7F04B0DF6A3FEA4BAB3B536126A9AE698EAFC77F63FDEB80000A0000');
CREATE TABLE hours (
	tenant VARCHAR NOT NULL, 
	hour DATETIME NOT NULL, 
	result VARCHAR NOT NULL, 
	jobs INTEGER NOT NULL, 
	seconds DOUBLE NOT NULL, 
	CONSTRAINT pk_hours PRIMARY KEY (tenant, hour, result), 
	CONSTRAINT fk_hours_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "hours" VALUES('default','2027-01-02 08:00:00.000000','flagged',1,8.0);
INSERT INTO "hours" VALUES('default','2027-01-02 08:00:00.000000','failed',1,0.0);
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
INSERT INTO "job_models" VALUES('066411f5769fdb04bfff50a312e8bc0a','nudenet-320n','default');
INSERT INTO "job_models" VALUES('066411f5769fdb04bfff50a312e8bc0a','c15d8273adad','default');
INSERT INTO "job_models" VALUES('066411f57eb6bf82e1b868d61f75da1d','nudenet-320n','default');
INSERT INTO "job_models" VALUES('066411f57eb6bf82e1b868d61f75da1d','c15d8273adad','default');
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
	finished_at DATETIME, reopened JSON, legal_hold BOOLEAN DEFAULT 0 NOT NULL, sampled BOOLEAN DEFAULT 0 NOT NULL, review_rank INTEGER, review_since DATETIME, viewer VARCHAR, viewed_at DATETIME, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "jobs" VALUES('066411f5769fdb04bfff50a312e8bc0a','default','done',1.0,'flagged','{"nudity": 0.852}','{"decision": "approve", "note": "A portrait.", "label": "portrait", "context": true, "by": "admin.key", "at": "2027-01-02T08:22:36.073930Z", "inherited_from": null, "reopened": {"note": "A complaint.", "by": "admin.key", "at": "2027-01-02T08:22:36.065251Z"}}','publish',6,NULL,NULL,NULL,'f266e57e9567fb8264226db433ac7c93a241dd553ea8e48081a4776877b06ff3',70892,1,NULL,'{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}','c202315a4f42','[{"name": "nudenet-320n", "version": "c15d8273adad"}]','lecture-1',NULL,NULL,NULL,'{"room": "B12"}',1,1,'2027-01-02 08:22:35.685349',NULL,NULL,NULL,'2027-01-02 08:22:35.692100','2027-01-02 08:22:35.897339',NULL,1,0,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES('066411f57eb6bf82e1b868d61f75da1d','default','failed',0.0,NULL,NULL,NULL,'hold',3,'{"code": "not_a_video", "message": "The file is a PDF document, not a video."}',NULL,NULL,'86edbaa24831badfa0a8b04bb410141e2ee4182b6d0014493fe262a7a331c20b',8,1,'2027-01-02 08:22:36.217555','{"name": "default", "description": "Exposed genitals, anus, buttocks and female breasts.", "rules": [{"labels": ["anus_exposed", "buttocks_exposed", "female_breast_exposed", "female_genitalia_exposed", "male_genitalia_exposed"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}','e56944c266e5','[{"name": "nudenet-320n", "version": "c15d8273adad"}]',NULL,NULL,NULL,NULL,'{}',1,1,'2027-01-02 08:22:36.210686',NULL,NULL,NULL,'2027-01-02 08:22:36.213223','2027-01-02 08:22:36.216776',NULL,0,0,NULL,NULL,NULL,NULL);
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
INSERT INTO "keys" VALUES('ac10aa1522c7','default','admin.key','admin','ac10aa1522c7915d6a81c3078b9ed29d6fceffc0fd603194341494b4f2f55ad8','2027-01-02 08:22:34.415594',NULL);
CREATE TABLE models (
	version VARCHAR NOT NULL, 
	manifest VARCHAR NOT NULL, 
	active BOOLEAN NOT NULL, 
	registered_at DATETIME NOT NULL, owner VARCHAR, 
	CONSTRAINT pk_models PRIMARY KEY (version)
);
CREATE TABLE policies (
	tenant VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	body JSON NOT NULL, 
	CONSTRAINT pk_policies PRIMARY KEY (tenant, name), 
	CONSTRAINT fk_policies_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "policies" VALUES('default','no-faces','{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}');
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
INSERT INTO "reports" VALUES(1,'066411f5769fdb04bfff50a312e8bc0a',1,'{"verdict": "flagged", "score": 0.852, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:04 to 0:08: the demuxer said: File ended prematurely"}], "checked": ["face_female", "face_male"], "scores": {"nudity": 0.852}, "motion_source": null, "segments": [{"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "cleared": [], "coverage": {"examined": 4.766, "longest_gap": 0.9, "frames_scored": 11, "unreadable": [{"start": 4.766, "end": 8.0, "reason": "truncated", "detail": "the demuxer said: File ended prematurely", "track": 0, "hidden": false}], "extra_looks": 0, "over_budget": []}, "media": {"duration": 8.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1}, "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "no-faces", "version": "c202315a4f42"}}','2027-01-02 08:22:35.898531');
CREATE TABLE sessions (
	digest VARCHAR NOT NULL, 
	key_id VARCHAR NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (digest), 
	CONSTRAINT fk_sessions_key_id FOREIGN KEY(key_id) REFERENCES keys (id)
);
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
INSERT INTO "tallies" VALUES('default','seconds:examine',1.94973281002603471279e-01);
INSERT INTO "tallies" VALUES('default','seconds:judge',2.7976799901807680726e-04);
INSERT INTO "tallies" VALUES('default','seconds:queue',0.009677);
INSERT INTO "tallies" VALUES('default','jobs:failed',1.0);
CREATE TABLE tasks (
	job_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	bundle VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	due_at DATETIME, 
	owner VARCHAR, 
	attempts INTEGER NOT NULL, 
	result JSON, 
	CONSTRAINT pk_tasks PRIMARY KEY (job_id, kind, bundle), 
	CONSTRAINT fk_tasks_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "tasks" VALUES('066411f5769fdb04bfff50a312e8bc0a','exhibits','','default',NULL,NULL,1,'{}');
CREATE TABLE tenants (
	name VARCHAR NOT NULL, 
	served_at DATETIME NOT NULL, 
	secret VARCHAR NOT NULL, 
	old_secret VARCHAR, 
	rotated_at DATETIME, keep_safe DOUBLE DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_tenants PRIMARY KEY (name)
);
INSERT INTO "tenants" VALUES('default','2027-01-02 08:22:36.213798','whsec_',NULL,NULL,0.0);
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
CREATE INDEX ix_jobs_tenant_review_rank_id ON jobs (tenant, review_rank, id);
CREATE INDEX ix_jobs_tenant_legal_hold_sha256 ON jobs (tenant, legal_hold, sha256);
CREATE INDEX ix_bundle_choices_tenant ON bundle_choices (tenant);
CREATE INDEX ix_tasks_due_at ON tasks (due_at);
CREATE INDEX ix_tasks_tenant_kind_bundle ON tasks (tenant, kind, bundle);
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
COMMIT;
