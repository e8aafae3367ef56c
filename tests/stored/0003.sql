BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE audit_log (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	CONSTRAINT pk_audit_log PRIMARY KEY (id), 
	CONSTRAINT fk_audit_log_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "audit_log" VALUES('066416d4308d82b2660ff881e380e923','default','command line','key.made','7d884a4dba24');
INSERT INTO "audit_log" VALUES('066416d44681a9c7d379a36dce5c436d','default','admin.key (7d884a4dba24)','policy.saved','no-faces');
INSERT INTO "audit_log" VALUES('066416d4471307df1384a3597d451f22','default','admin.key (7d884a4dba24)','job.created','066416d446bbe643ba0250a6a9846606');
INSERT INTO "audit_log" VALUES('066416d45047be2d5af536c1f4aa8846','default','admin.key (7d884a4dba24)','job.created','066416d4502244c2a06aceeb51fd1595');
INSERT INTO "audit_log" VALUES('066416d452b9e81bd9fc990b86bda06a','default','admin.key (7d884a4dba24)','job.reviewed.reject','066416d4502244c2a06aceeb51fd1595');
INSERT INTO "audit_log" VALUES('066416d452d405d0799fea20722c4632','default','admin.key (7d884a4dba24)','job.reopened','066416d446bbe643ba0250a6a9846606');
INSERT INTO "audit_log" VALUES('066416d4552a0fe436b2f333567a48f9','default','admin.key (7d884a4dba24)','job.reviewed.approve','066416d446bbe643ba0250a6a9846606');
INSERT INTO "audit_log" VALUES('066416d455423a22ecda502f63d31720','default','admin.key (7d884a4dba24)','job.created','066416d45534619abb9f992676680925');
INSERT INTO "audit_log" VALUES('066416d4558eb683815b5578ca483b83','default','admin.key (7d884a4dba24)','job.held','066416d45534619abb9f992676680925');
CREATE TABLE bundle_choices (
	id INTEGER NOT NULL, 
	tenant VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	CONSTRAINT pk_bundle_choices PRIMARY KEY (id), 
	CONSTRAINT fk_bundle_choices_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	tenant VARCHAR NOT NULL, 
	video VARCHAR NOT NULL, 
	job_id VARCHAR, 
	review JSON NOT NULL, 
	scope VARCHAR NOT NULL, 
	collection VARCHAR, 
	shown JSON, 
	finished_at DATETIME, 
	lifts JSON NOT NULL, 
	CONSTRAINT pk_decisions PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES(1,'default','29a14ee59581f28792d7cd74d14aa80571be4a615c202dae964d8a548317134a','066416d4502244c2a06aceeb51fd1595','{"decision": "reject", "note": "", "reason": "It shows a pupil.", "label": "portrait", "context": false, "by": "admin.key", "at": "2027-01-02T14:11:14.510470Z", "inherited_from": null, "reopened": null}','video',NULL,NULL,'2027-01-02 14:11:14.367120','[]');
INSERT INTO "decisions" VALUES(2,'default','29a14ee59581f28792d7cd74d14aa80571be4a615c202dae964d8a548317134a','066416d446bbe643ba0250a6a9846606','{"decision": "approve", "note": "A portrait.", "reason": "", "label": null, "context": true, "by": "admin.key", "at": "2027-01-02T14:11:14.669990Z", "inherited_from": null, "reopened": {"note": "An appeal.", "by": "admin.key", "at": "2027-01-02T14:11:14.518294Z"}}','collection','art','{"segments": [{"start": 2.067, "end": 3.7, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:03 to 0:08: the demuxer said: File ended prematurely"}]}','2027-01-02 14:11:14.201502','[1]');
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
INSERT INTO "evidence" VALUES(1,'066416d446bbe643ba0250a6a9846606','default','4c1cd6f6321dc29f4fc439c5c078bf71879bda3bae2117ed0f70b7c28e62bbdc',X'1F8B08008205396B00FFB5556D8E9B3014BC4AE4DF1411C8268403F412AB0839F801D6821DD9269B5594BB77EC24E473DB55B7FD678CDF78E6CDD8DEB35A9B9E3B566411DBC80D755251F8E84948CE8A3D1383E14E6AC58A3C4E22F62E856B5931CB316E49362D6AD3451AB14A2BC7516D58C18068B47DE32C625B294897951654E1479BCE67986CB92DF920A46645CD3B4BE765CEF0EACDB2627AF0785B32BC019B3DA31DEF012DC02C5E44ACD3AA21EBCA866F5891C4CB88D586F7644B5B69E35761CDA00C71C1D71D005EF7CC3A6EBC4A5F4E0A4B82182CB15E197366501577A88D9820E8E8FC644B1341FDB02333B15C8A62F2537634413989C9C610540E86BA0FD404E2E0026952080264D0755861B71D7E969DD65E18167859E57A100D81CFEB0A4A6D650627D587576A097D146179591BDDFBB99A5754D6D8CE6B49E219E4FA99F1DB435C951136005612C3941A4030248CC33C40D1A9B1EDAE357A685A3D80CB91316AA4125235608BBEA11954398FC1140C735E6C0F33D19F3D5301CAFF2045EE479626CA3B4EC686BCB06AFA22F27491C107C180DCF135751E971DD5940D29E97827390282B2D0FE6BB5115B0FCE6964A2A4DD46DBE38263EDDA9BE71EE72F989792E7055C0DB7B8740D07AADDC7352FC2EF0B4D6EFA8D74F6C9CC15D3D12608097077949E710DACAEDA71A3F6323F36E63C85A8E9B525B30DA7F5E8DE29F589CF7A483D46190EF7D1D5D332147E12DF9B5C8D99B170BDB4ADBE44E66AA3A5873F6DB59CE3B0FDABAD704211CE71A7699C8F3B61FC1F774AE3C4A3074D693CBD53B43F861A61BFCD6DB8897CBF917F98AF77F02389A740C259C4941FFB61BE40FB6B6990E44BC96CE62F8EAF99E2FB029F3EF724703EB37F30FF0BFC71BD5EF807D227FED32060FE4D01A707E0370AB231BE18FD8582175C7EF70ECC820341C1F2E59982F9D72D78547017D62C9E8F110A2FD0CDA1F8B305D9FCD1823C08C88205F93301F9B70578D48777D53ADCBBBDBF5EF0BBD7FE1229AD1E4C85B4ABA1EBFCA3BA95F44E78C4CED7FDEAB03AFC0277E797AF6A080000');
INSERT INTO "evidence" VALUES(2,'066416d4502244c2a06aceeb51fd1595','default','4c1cd6f6321dc29f4fc439c5c078bf71879bda3bae2117ed0f70b7c28e62bbdc',X'1F8B08008205396B00FFB5556D8E9B3014BC4AE4DF1411C8268403F412AB0839F801D6821DD9269B5594BB77EC24E473DB55B7FD678CDF78E6CDD8DEB35A9B9E3B566411DBC80D755251F8E84948CE8A3D1383E14E6AC58A3C4E22F62E856B5931CB316E49362D6AD3451AB14A2BC7516D58C18068B47DE32C625B294897951654E1479BCE67986CB92DF920A46645CD3B4BE765CEF0EACDB2627AF0785B32BC019B3DA31DEF012DC02C5E44ACD3AA21EBCA866F5891C4CB88D586F7644B5B69E35761CDA00C71C1D71D005EF7CC3A6EBC4A5F4E0A4B82182CB15E197366501577A88D9820E8E8FC644B1341FDB02333B15C8A62F2537634413989C9C610540E86BA0FD404E2E0026952080264D0755861B71D7E969DD65E18167859E57A100D81CFEB0A4A6D650627D587576A097D146179591BDDFBB99A5754D6D8CE6B49E219E4FA99F1DB435C951136005612C3941A4030248CC33C40D1A9B1EDAE357A685A3D80CB91316AA4125235608BBEA11954398FC1140C735E6C0F33D19F3D5301CAFF2045EE479626CA3B4EC686BCB06AFA22F27491C107C180DCF135751E971DD5940D29E97827390282B2D0FE6BB5115B0FCE6964A2A4DD46DBE38263EDDA9BE71EE72F989792E7055C0DB7B8740D07AADDC7352FC2EF0B4D6EFA8D74F6C9CC15D3D12608097077949E710DACAEDA71A3F6323F36E63C85A8E9B525B30DA7F5E8DE29F589CF7A483D46190EF7D1D5D332147E12DF9B5C8D99B170BDB4ADBE44E66AA3A5873F6DB59CE3B0FDABAD704211CE71A7699C8F3B61FC1F774AE3C4A3074D693CBD53B43F861A61BFCD6DB8897CBF917F98AF77F02389A740C259C4941FFB61BE40FB6B6990E44BC96CE62F8EAF99E2FB029F3EF724703EB37F30FF0BFC71BD5EF807D227FED32060FE4D01A707E0370AB231BE18FD8582175C7EF70ECC820341C1F2E59982F9D72D78547017D62C9E8F110A2FD0CDA1F8B305D9FCD1823C08C88205F93301F9B70578D48777D53ADCBBBDBF5EF0BBD7FE1229AD1E4C85B4ABA1EBFCA3BA95F44E78C4CED7FDEAB03AFC0277E797AF6A080000');
CREATE TABLE hours (
	tenant VARCHAR NOT NULL, 
	hour DATETIME NOT NULL, 
	result VARCHAR NOT NULL, 
	jobs INTEGER NOT NULL, 
	seconds DOUBLE NOT NULL, 
	CONSTRAINT pk_hours PRIMARY KEY (tenant, hour, result), 
	CONSTRAINT fk_hours_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "hours" VALUES('default','2027-01-02 14:00:00.000000','flagged',2,16.0);
INSERT INTO "hours" VALUES('default','2027-01-02 14:00:00.000000','failed',1,0.0);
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
INSERT INTO "job_models" VALUES('066416d446bbe643ba0250a6a9846606','c15d8273adad','default');
INSERT INTO "job_models" VALUES('066416d446bbe643ba0250a6a9846606','nudenet-320n','default');
INSERT INTO "job_models" VALUES('066416d4502244c2a06aceeb51fd1595','c15d8273adad','default');
INSERT INTO "job_models" VALUES('066416d4502244c2a06aceeb51fd1595','nudenet-320n','default');
INSERT INTO "job_models" VALUES('066416d45534619abb9f992676680925','c15d8273adad','default');
INSERT INTO "job_models" VALUES('066416d45534619abb9f992676680925','nudenet-320n','default');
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
	finished_at DATETIME, reopened JSON, legal_hold BOOLEAN DEFAULT 0 NOT NULL, sampled BOOLEAN DEFAULT 0 NOT NULL, review_rank INTEGER, review_since DATETIME, viewer VARCHAR, viewed_at DATETIME, to_fetch BOOLEAN DEFAULT 0 NOT NULL, queued_at DATETIME, held_by VARCHAR, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "jobs" VALUES('066416d446bbe643ba0250a6a9846606','default','done',1.0,'flagged','{"nudity": 0.852}','{"decision": "approve", "note": "A portrait.", "reason": "", "label": null, "context": true, "by": "admin.key", "at": "2027-01-02T14:11:14.669990Z", "inherited_from": null, "reopened": {"note": "An appeal.", "by": "admin.key", "at": "2027-01-02T14:11:14.518294Z"}}','publish',1798899074672,NULL,NULL,NULL,'4c1cd6f6321dc29f4fc439c5c078bf71879bda3bae2117ed0f70b7c28e62bbdc',60765,1,'2027-01-02 14:11:14.672080','{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}','c202315a4f42','[{"name": "nudenet-320n", "version": "c15d8273adad"}]','lecture-1','art',NULL,NULL,'{}',1,1,'2027-01-02 14:11:13.744282',NULL,NULL,NULL,'2027-01-02 14:11:13.772427','2027-01-02 14:11:14.201502',NULL,0,0,NULL,NULL,NULL,NULL,0,'2027-01-02 14:11:13.744279',NULL);
INSERT INTO "jobs" VALUES('066416d4502244c2a06aceeb51fd1595','default','done',1.0,'flagged','{"nudity": 0.852}','{"decision": "reject", "note": "", "reason": "It shows a pupil.", "label": "portrait", "context": false, "by": "admin.key", "at": "2027-01-02T14:11:14.510470Z", "inherited_from": null, "reopened": null}','block',1798899074511,NULL,NULL,NULL,'4c1cd6f6321dc29f4fc439c5c078bf71879bda3bae2117ed0f70b7c28e62bbdc',60765,1,'2027-01-02 14:11:14.511800','{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}','c202315a4f42','[{"name": "nudenet-320n", "version": "c15d8273adad"}]',NULL,'kids',NULL,NULL,'{}',1,1,'2027-01-02 14:11:14.352807',NULL,NULL,NULL,'2027-01-02 14:11:14.356854','2027-01-02 14:11:14.367120',NULL,0,0,NULL,NULL,NULL,NULL,0,'2027-01-02 14:11:14.352805',NULL);
INSERT INTO "jobs" VALUES('066416d45534619abb9f992676680925','default','failed',0.0,NULL,NULL,NULL,'hold',1798899074698,'{"code": "not_a_video", "message": "The file is a PDF document, not a video."}',NULL,NULL,'86edbaa24831badfa0a8b04bb410141e2ee4182b6d0014493fe262a7a331c20b',8,1,NULL,'{"name": "default", "description": "Exposed genitals, anus, buttocks and female breasts.", "rules": [{"labels": ["anus_exposed", "buttocks_exposed", "female_breast_exposed", "female_genitalia_exposed", "male_genitalia_exposed"], "review_at": null, "flag_at": null, "action": "flag"}], "every_frame": false, "clear_below": null}','e56944c266e5','[{"name": "nudenet-320n", "version": "c15d8273adad"}]',NULL,NULL,NULL,NULL,'{}',1,1,'2027-01-02 14:11:14.679131',NULL,NULL,NULL,'2027-01-02 14:11:14.682777','2027-01-02 14:11:14.687315',NULL,1,0,NULL,NULL,NULL,NULL,0,'2027-01-02 14:11:14.679129','066416d45534619abb9f992676680925');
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
INSERT INTO "keys" VALUES('7d884a4dba24','default','admin.key','admin','7d884a4dba24b178e27cf2c574ef90a11205c196501a8f4aeeca599f0f15dbca','2027-01-02 14:11:12.273050',NULL);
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
INSERT INTO "reports" VALUES(1,'066416d446bbe643ba0250a6a9846606',1,'{"verdict": "flagged", "score": 0.852, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:03 to 0:08: the demuxer said: File ended prematurely"}], "checked": ["face_female", "face_male"], "scores": {"nudity": 0.852}, "motion_source": null, "segments": [{"start": 2.067, "end": 3.7, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "cleared": [], "coverage": {"examined": 3.7, "longest_gap": 0.9, "frames_scored": 7, "unreadable": [{"start": 3.7, "end": 8.0, "reason": "truncated", "detail": "the demuxer said: File ended prematurely", "track": 0, "hidden": false}], "extra_looks": 0, "over_budget": []}, "media": {"duration": 8.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1}, "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "no-faces", "version": "c202315a4f42"}}','2027-01-02 14:11:14.202471');
INSERT INTO "reports" VALUES(2,'066416d4502244c2a06aceeb51fd1595',2,'{"verdict": "flagged", "score": 0.852, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:03 to 0:08: the demuxer said: File ended prematurely"}], "checked": ["face_female", "face_male"], "scores": {"nudity": 0.852}, "motion_source": null, "segments": [{"start": 2.067, "end": 3.7, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "cleared": [], "coverage": {"examined": 3.7, "longest_gap": 0.9, "frames_scored": 7, "unreadable": [{"start": 3.7, "end": 8.0, "reason": "truncated", "detail": "the demuxer said: File ended prematurely", "track": 0, "hidden": false}], "extra_looks": 0, "over_budget": []}, "media": {"duration": 8.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1}, "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "no-faces", "version": "c202315a4f42"}}','2027-01-02 14:11:14.367398');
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
INSERT INTO "tallies" VALUES('default','jobs:flagged',2.0);
INSERT INTO "tallies" VALUES('default','runs:examine',1.0);
INSERT INTO "tallies" VALUES('default','runs:judge',2.0);
INSERT INTO "tallies" VALUES('default','runs:queue',2.0);
INSERT INTO "tallies" VALUES('default','seconds:examine',3.99966635000055248383e-01);
INSERT INTO "tallies" VALUES('default','seconds:judge',4.52094000138458795845e-04);
INSERT INTO "tallies" VALUES('default','seconds:queue',0.05457);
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
INSERT INTO "tasks" VALUES('066416d446bbe643ba0250a6a9846606','exhibits','','default',NULL,NULL,1,'{}');
INSERT INTO "tasks" VALUES('066416d4502244c2a06aceeb51fd1595','exhibits','','default',NULL,NULL,1,'{}');
CREATE TABLE tenants (
	name VARCHAR NOT NULL, 
	served_at DATETIME NOT NULL, 
	secret VARCHAR NOT NULL, 
	old_secret VARCHAR, 
	rotated_at DATETIME, keep_safe DOUBLE DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_tenants PRIMARY KEY (name)
);
INSERT INTO "tenants" VALUES('default','2027-01-02 14:11:14.683226','whsec_',NULL,NULL,0.0);
CREATE TABLE workers (
	name VARCHAR NOT NULL, 
	present_until DATETIME NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_audit_log_tenant_id ON audit_log (tenant, id);
CREATE INDEX ix_endpoints_tenant ON endpoints (tenant);
CREATE INDEX ix_jobs_tenant_collection_id ON jobs (tenant, collection, id);
CREATE INDEX ix_jobs_tenant_external_id_id ON jobs (tenant, external_id, id);
CREATE INDEX ix_jobs_tenant_id ON jobs (tenant, id);
CREATE INDEX ix_jobs_tenant_outcome_id ON jobs (tenant, outcome, id);
CREATE INDEX ix_jobs_tenant_status_id ON jobs (tenant, status, id);
CREATE INDEX ix_jobs_tenant_verdict_id ON jobs (tenant, verdict, id);
CREATE INDEX ix_jobs_upload_kept_expiring_since ON jobs (upload_kept, expiring_since);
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
CREATE INDEX ix_bundle_choices_tenant ON bundle_choices (tenant);
CREATE INDEX ix_tasks_due_at ON tasks (due_at);
CREATE INDEX ix_tasks_tenant_kind_bundle ON tasks (tenant, kind, bundle);
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
CREATE INDEX ix_jobs_status_to_fetch_tenant_rank_id ON jobs (status, to_fetch, tenant, rank, id);
CREATE INDEX ix_jobs_tenant_sha256_legal_hold ON jobs (tenant, sha256, legal_hold);
CREATE INDEX ix_decisions_job_id ON decisions (job_id);
CREATE INDEX ix_decisions_video ON decisions (video);
COMMIT;
