BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE audit_log (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	CONSTRAINT pk_audit_log PRIMARY KEY (id), 
	CONSTRAINT fk_audit_log_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "audit_log" VALUES('06641978588c34e7f8323c78e5e7285d','default','command line','key.made','ee2c3185b05b');
INSERT INTO "audit_log" VALUES('06641978809d67572e35f25996884389','default','admin.key (ee2c3185b05b)','policy.saved','ours');
INSERT INTO "audit_log" VALUES('0664197880f7ddd09cea366e2fa0af3d','default','admin.key (ee2c3185b05b)','job.created','0664197880b5c899a38509a217296024');
INSERT INTO "audit_log" VALUES('066419789c5de257c795a4625766091f','default','admin.key (ee2c3185b05b)','job.reviewed.approve','0664197880b5c899a38509a217296024');
INSERT INTO "audit_log" VALUES('066419789ca7431938f57e6d1669b832','default','admin.key (ee2c3185b05b)','job.created','066419789c783fb8dcd6665940c9f0e2');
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
INSERT INTO "decisions" VALUES(1,'default','7b8ec8f6f4a404dd3d8bcf291254eb459089e0ee2c3cf375da8c3216632f6947','0664197880b5c899a38509a217296024','{"decision": "approve", "note": "A portrait.", "reason": "", "label": null, "context": false, "by": "admin.key", "at": "2027-01-02T17:20:20.728596Z", "inherited_from": null, "reopened": null}','video',NULL,'{"segments": [{"start": 1.0, "end": 3.0, "peak_at": 1.0, "label": "ice", "score": 1.0, "action": "review", "detector": "words", "box": null, "track": 0, "hidden": false, "source": "captions", "text": "9149a4a2c2c78eacd782a5735821aa0a19708bb305c49530c474b37dd9aa6a46", "matches": null}, {"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false, "source": "picture", "text": null, "matches": null}], "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "rule_matched", "message": "ice in the captions from 0:01 to 0:03"}]}','2027-01-02 17:20:20.158538','[]');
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
INSERT INTO "evidence" VALUES(1,'0664197880b5c899a38509a217296024','default','2621c2f078059f5831ff8729005e4ad912129b1176d970c9cb9a26feae9c30e4',X'1F8B0800D431396B00FF358F5D6A03310C84EFA26713D26D485B5F2504A3D85ADBC46B2DFE4902CBDE3D326DDFC46834DF688399CB820DF449C11A574A3113E84F050BB988A03770BD608B9C419F0F4705CFE85A10FBB7CC81A20F723B7D4D0A2CE786725D40832416AE7704058FE8888D65475616613A9F440C580D761719F48CA9D2BFAD15B4F70AFAE3D762711D64115AE9B40FC6830A7A69B801BD70119CFBEB95387BAACD785C411F0F3F0AE6820B55532D97E192BE3D174287B7240197AB9208019AC43C98B21FE9E6D69D2779EA72DDF73762EE2A221F010000');
INSERT INTO "evidence" VALUES(2,'066419789c783fb8dcd6665940c9f0e2','default','2621c2f078059f5831ff8729005e4ad912129b1176d970c9cb9a26feae9c30e4',X'1F8B0800D431396B00FF358F5D6A03310C84EFA26713D26D485B5F2504A3D85ADBC46B2DFE4902CBDE3D326DDFC46834DF688399CB820DF449C11A574A3113E84F050BB988A03770BD608B9C419F0F4705CFE85A10FBB7CC81A20F723B7D4D0A2CE786725D40832416AE7704058FE8888D65475616613A9F440C580D761719F48CA9D2BFAD15B4F70AFAE3D762711D64115AE9B40FC6830A7A69B801BD70119CFBEB95387BAACD785C411F0F3F0AE6820B55532D97E192BE3D174287B7240197AB9208019AC43C98B21FE9E6D69D2779EA72DDF73762EE2A221F010000');
CREATE TABLE findings (
	id INTEGER NOT NULL, 
	evidence_id INTEGER NOT NULL, 
	detector VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	gzipped_json BLOB NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (id), 
	CONSTRAINT fk_findings_evidence_id FOREIGN KEY(evidence_id) REFERENCES evidence (id) ON DELETE CASCADE
);
INSERT INTO "findings" VALUES(1,1,'captions','1','text',X'1F8B0800D431396B00FF6D52DB8AC23010FD1599E752AAB20BDBB7FD0E919026631A4C13C9C5CBCAFEFB9ED48A08FB9626E73AD33B69CEAC7288D49392A76C834FD4D014343BEAEFE4E5C4EF4F678E09285CAEE9B72127077609509C939C4ECE7A5389C9FE80B8DD740D599F399E25F4D66DF7D1105FA5CAD41FA44BDCD020B31AF1D4908AE104A5E53EB21A591D5F1743B832BE722C6029F639B2A8948501FFB0E4877D1E23A73138BD44636D58BC8274EDA6A1830BB5F77C66D4BA89439CEB2E09A0118A194379854DA1445553ECF6F053012C69C0B8D75293F5ACA9FF6CD1D9056F38656124F275ED17DCAA761249855851C0141F596A393808ECF6752E394A8150B534DEABBA180A9223C06C78B41E54CA40624936F354A360D8594660305EA854C8B69E1EAB9D373AEB435D1D67E5D16ACD58E1B368D5EBE97B659C5496E36A82755A25172EEED6C2E951FBFD3FC03AA8F7C5B9862E21D63923225CFEC37A669DC41CFBE9E9A43705B37BF0FE000E5FC30A88020000');
INSERT INTO "findings" VALUES(2,1,'nudity','c15d8273adad','pictures',X'1F8B0800D431396B00FFC557EB72A230187D97FC6619E4E2A5AFD2E930317C60A6983021B4BA1DDF7D4F022AABBD6D6B973F1A88C939DFFDF8C20AB224AC36EC8EA9AE9076CF02B6D505D5ECEE8529BEA57E8314D95F491C296C3F9169A556D810B3AC58C68B8417BC608780D57C4D75EB4E96B4E535E5152969792D792E348E51E1F60C3D497ACEB96577519806ACAC79353C2D02D67063735DB2BBFB3321D596CF00A65D534B212D968D368E8AFBD295E1CD66CF1E1CBEAA3A5E1128DC3F804FC905E53D957F017EE5A67567AD168F6D0E0EBAFDEF76F4DE5C1BE2AD9D94C239A0933862723770D54D96033451E851D3F57EA20226183D49EBE066DB48DB4E0B3E498DF9A6798B96E9D36612132E66CF241C7CA798247587D93B4C8B49289CC6E504E898FB2DDF4229A8CA0DFD56FEC6F0877409985496CC1387B4998551E6F40417102125AF5B0AD89A5BB1C156C084D10D2484351D5E1B121BC2E43F3EAFF5CEE98B7E5390B286727760B807E8BAB190475E06D98DA176A3EBA217456339D24B9F73ADE11967A9A8283FF38CC2D8E923EDF4995F1354D43E2F8D1766037180E8AEDAE8EE6C4BAB3B23BC0C626D43B0005A49F08117FC230C91CA2DED9C96B2D2421F39BDE4A305FDE4C8C2395BA99CD29987F05DAD157495CD2B0E4BA370055A8E449BB7427B5D3783399D824229F8DAC9AD7BA828DC6F780EFACE7DB8C45D9FAF3BD808AA5EA13D4A85B3AC91C2767015D8484B5B471C91B390820E0C27C9FD0CAB240906C9DABBD8A100433CFAFB37B280523D3986636002EBF48CB4A01CE138FAE9108C4056EEEA0166358710ED95F1F7605C968C5066E1F28482F50FA1C461E46EF6B6C421F2F92F4B5E7A950EA78FD3D1E504E2E87C0C418F62D03B38370A67B8098987576EED96CB395C5E4A835C381F49B3C3A702D157CD3B71F07C8FCCAF82FD09EE48CC33774F78E03E7B9B7CFA39F243B9BDC33E39A52A565F609FA1C22F3D9F7ACF7BF6ABEC35D7CFBFCAFE223993F05C02585F25E7C7CE4F96D7F4334F3FF1F493D7E8C737A29FF6F5E4732775FDE916F5EB433E2AE02C84891E02AB5BF5A28B38A4BEE88E862023FEDD900FCB2C0D935323C2FA6B8DE80AE5CA906C64C8FC26865C412C46762C7EC68EAC2F061F763F0BDFEAA7E33F2BA3861ACF4665BD887C435DC5F88C96EE334E979775A1BABAFE56593C1CFE009FC90534DA110000');
INSERT INTO "findings" VALUES(3,2,'captions','1','text',X'1F8B0800D431396B00FF6D52DB8AC23010FD1599E752AAB20BDBB7FD0E919026631A4C13C9C5CBCAFEFB9ED48A08FB9626E73AD33B69CEAC7288D49392A76C834FD4D014343BEAEFE4E5C4EF4F678E09285CAEE9B72127077609509C939C4ECE7A5389C9FE80B8DD740D599F399E25F4D66DF7D1105FA5CAD41FA44BDCD020B31AF1D4908AE104A5E53EB21A591D5F1743B832BE722C6029F639B2A8948501FFB0E4877D1E23A73138BD44636D58BC8274EDA6A1830BB5F77C66D4BA89439CEB2E09A0118A194379854DA1445553ECF6F053012C69C0B8D75293F5ACA9FF6CD1D9056F38656124F275ED17DCAA761249855851C0141F596A393808ECF6752E394A8150B534DEABBA180A9223C06C78B41E54CA40624936F354A360D8594660305EA854C8B69E1EAB9D373AEB435D1D67E5D16ACD58E1B368D5EBE97B659C5496E36A82755A25172EEED6C2E951FBFD3FC03AA8F7C5B9862E21D63923225CFEC37A669DC41CFBE9E9A43705B37BF0FE000E5FC30A88020000');
INSERT INTO "findings" VALUES(4,2,'nudity','c15d8273adad','pictures',X'1F8B0800D431396B00FFC557EB72A230187D97FC6619E4E2A5AFD2E930317C60A6983021B4BA1DDF7D4F022AABBD6D6B973F1A88C939DFFDF8C20AB224AC36EC8EA9AE9076CF02B6D505D5ECEE8529BEA57E8314D95F491C296C3F9169A556D810B3AC58C68B8417BC608780D57C4D75EB4E96B4E535E5152969792D792E348E51E1F60C3D497ACEB96577519806ACAC79353C2D02D67063735DB2BBFB3321D596CF00A65D534B212D968D368E8AFBD295E1CD66CF1E1CBEAA3A5E1128DC3F804FC905E53D957F017EE5A67567AD168F6D0E0EBAFDEF76F4DE5C1BE2AD9D94C239A0933862723770D54D96033451E851D3F57EA20226183D49EBE066DB48DB4E0B3E498DF9A6798B96E9D36612132E66CF241C7CA798247587D93B4C8B49289CC6E504E898FB2DDF4229A8CA0DFD56FEC6F0877409985496CC1387B4998551E6F40417102125AF5B0AD89A5BB1C156C084D10D2484351D5E1B121BC2E43F3EAFF5CEE98B7E5390B286727760B807E8BAB190475E06D98DA176A3EBA217456339D24B9F73ADE11967A9A8283FF38CC2D8E923EDF4995F1354D43E2F8D1766037180E8AEDAE8EE6C4BAB3B23BC0C626D43B0005A49F08117FC230C91CA2DED9C96B2D2421F39BDE4A305FDE4C8C2395BA99CD29987F05DAD157495CD2B0E4BA370055A8E449BB7427B5D3783399D824229F8DAC9AD7BA828DC6F780EFACE7DB8C45D9FAF3BD808AA5EA13D4A85B3AC91C2767015D8484B5B471C91B390820E0C27C9FD0CAB240906C9DABBD8A100433CFAFB37B280523D3986636002EBF48CB4A01CE138FAE9108C4056EEEA0166358710ED95F1F7605C968C5066E1F28482F50FA1C461E46EF6B6C421F2F92F4B5E7A950EA78FD3D1E504E2E87C0C418F62D03B38370A67B8098987576EED96CB395C5E4A835C381F49B3C3A702D157CD3B71F07C8FCCAF82FD09EE48CC33774F78E03E7B9B7CFA39F243B9BDC33E39A52A565F609FA1C22F3D9F7ACF7BF6ABEC35D7CFBFCAFE223993F05C02585F25E7C7CE4F96D7F4334F3FF1F493D7E8C737A29FF6F5E4732775FDE916F5EB433E2AE02C84891E02AB5BF5A28B38A4BEE88E862023FEDD900FCB2C0D935323C2FA6B8DE80AE5CA906C64C8FC26865C412C46762C7EC68EAC2F061F763F0BDFEAA7E33F2BA3861ACF4665BD887C435DC5F88C96EE334E979775A1BABAFE56593C1CFE009FC90534DA110000');
CREATE TABLE hours (
	tenant VARCHAR NOT NULL, 
	hour DATETIME NOT NULL, 
	result VARCHAR NOT NULL, 
	jobs INTEGER NOT NULL, 
	seconds DOUBLE NOT NULL, 
	CONSTRAINT pk_hours PRIMARY KEY (tenant, hour, result), 
	CONSTRAINT fk_hours_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "hours" VALUES('default','2027-01-02 17:00:00.000000','flagged',2,12.0);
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
INSERT INTO "job_models" VALUES('0664197880b5c899a38509a217296024','captions','default');
INSERT INTO "job_models" VALUES('0664197880b5c899a38509a217296024','nudenet-320n','default');
INSERT INTO "job_models" VALUES('0664197880b5c899a38509a217296024','c15d8273adad','default');
INSERT INTO "job_models" VALUES('0664197880b5c899a38509a217296024','1','default');
INSERT INTO "job_models" VALUES('066419789c783fb8dcd6665940c9f0e2','captions','default');
INSERT INTO "job_models" VALUES('066419789c783fb8dcd6665940c9f0e2','nudenet-320n','default');
INSERT INTO "job_models" VALUES('066419789c783fb8dcd6665940c9f0e2','c15d8273adad','default');
INSERT INTO "job_models" VALUES('066419789c783fb8dcd6665940c9f0e2','1','default');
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
	finished_at DATETIME, reopened JSON, legal_hold BOOLEAN DEFAULT 0 NOT NULL, sampled BOOLEAN DEFAULT 0 NOT NULL, review_rank INTEGER, review_since DATETIME, viewer VARCHAR, viewed_at DATETIME, to_fetch BOOLEAN DEFAULT 0 NOT NULL, queued_at DATETIME, held_by VARCHAR, title VARCHAR, description VARCHAR, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "jobs" VALUES('0664197880b5c899a38509a217296024','default','done',1.0,'flagged','{"nudity": 0.852, "words": 1.0}','{"decision": "approve", "note": "A portrait.", "reason": "", "label": null, "context": false, "by": "admin.key", "at": "2027-01-02T17:20:20.728596Z", "inherited_from": null, "reopened": null}','publish',1798910420735,NULL,NULL,NULL,'2621c2f078059f5831ff8729005e4ad912129b1176d970c9cb9a26feae9c30e4',76021,1,'2027-01-02 17:20:20.735745','{"name": "ours", "rules": [{"labels": ["face_female", "face_male"]}, {"label": "ice", "words": "f4d360b8f3ab46b68858161674f10fde3dd718fe55a72104de675dbc4420e801", "sources": ["captions", "title"], "action": "review"}]}','ff16bd2132bf','[{"name": "captions", "version": "1"}, {"name": "nudenet-320n", "version": "c15d8273adad"}]','lecture-1',NULL,NULL,NULL,'{}',1,1,'2027-01-02 17:20:18.941315',NULL,NULL,NULL,'2027-01-02 17:20:18.962279','2027-01-02 17:20:20.158538',NULL,0,0,NULL,NULL,NULL,NULL,0,'2027-01-02 17:20:18.941311',NULL,NULL,NULL);
INSERT INTO "jobs" VALUES('066419789c783fb8dcd6665940c9f0e2','default','done',1.0,'flagged','{"nudity": 0.852, "words": 1.0}',NULL,'block',1798910420794,NULL,NULL,NULL,'2621c2f078059f5831ff8729005e4ad912129b1176d970c9cb9a26feae9c30e4',76021,1,'2027-01-02 17:20:20.794035','{"name": "ours", "rules": [{"labels": ["face_female", "face_male"]}, {"label": "ice", "words": "f4d360b8f3ab46b68858161674f10fde3dd718fe55a72104de675dbc4420e801", "sources": ["captions", "title"], "action": "review"}]}','ff16bd2132bf','[{"name": "captions", "version": "1"}, {"name": "nudenet-320n", "version": "c15d8273adad"}]',NULL,NULL,NULL,NULL,'{}',1,1,'2027-01-02 17:20:20.755903',NULL,NULL,NULL,'2027-01-02 17:20:20.768806','2027-01-02 17:20:20.786934',NULL,0,0,NULL,NULL,NULL,NULL,0,'2027-01-02 17:20:20.755899',NULL,'Moraine','Year 8');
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
INSERT INTO "keys" VALUES('ee2c3185b05b','default','admin.key','admin','ee2c3185b05b56ec13f1a218cabf017ccf7c6b9f2225ac9de9c5e2b5759231b7','2027-01-02 17:20:16.292084',NULL);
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
INSERT INTO "policies" VALUES('default','ours','{"name": "ours", "rules": [{"labels": ["face_female", "face_male"]}, {"label": "ice", "words": "f4d360b8f3ab46b68858161674f10fde3dd718fe55a72104de675dbc4420e801", "sources": ["captions", "title"], "action": "review"}]}');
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
INSERT INTO "reports" VALUES(1,'0664197880b5c899a38509a217296024',1,'{"verdict": "flagged", "score": 1.0, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "rule_matched", "message": "ice in the captions from 0:01 to 0:03"}], "checked": ["face_female", "face_male", "ice"], "scores": {"nudity": 0.852, "words": 1.0}, "motion_source": null, "segments": [{"start": 1.0, "end": 3.0, "peak_at": 1.0, "label": "ice", "score": 1.0, "action": "review", "detector": "words", "box": null, "track": 0, "hidden": false, "source": "captions", "text": "glacier", "matches": null}, {"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false, "source": "picture", "text": null, "matches": null}], "cleared": [], "coverage": {"examined": 6.0, "longest_gap": 0.9, "frames_scored": 14, "unreadable": [], "extra_looks": 0, "over_budget": [], "longest_gaps": {"nudity": 0.9}, "sources": {"picture": "examined", "speech": "absent", "captions": "examined", "screen_text": "not_checked", "title": "absent"}, "languages": [], "unsupported_languages": {}}, "media": {"duration": 6.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1, "has_captions": true}, "models": [{"name": "captions", "version": "1"}, {"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "ours", "version": "ff16bd2132bf"}}','2027-01-02 17:20:20.160167');
INSERT INTO "reports" VALUES(2,'066419789c783fb8dcd6665940c9f0e2',2,'{"verdict": "flagged", "score": 1.0, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "rule_matched", "message": "ice in the title"}, {"code": "rule_matched", "message": "ice in the captions from 0:01 to 0:03"}], "checked": ["face_female", "face_male", "ice"], "scores": {"nudity": 0.852, "words": 1.0}, "motion_source": null, "segments": [{"start": 0.0, "end": 0.0, "peak_at": 0.0, "label": "ice", "score": 1.0, "action": "review", "detector": "words", "box": null, "track": 0, "hidden": false, "source": "title", "text": "Moraine", "matches": null}, {"start": 1.0, "end": 3.0, "peak_at": 1.0, "label": "ice", "score": 1.0, "action": "review", "detector": "words", "box": null, "track": 0, "hidden": false, "source": "captions", "text": "glacier", "matches": null}, {"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.852, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false, "source": "picture", "text": null, "matches": null}], "cleared": [], "coverage": {"examined": 6.0, "longest_gap": 0.9, "frames_scored": 14, "unreadable": [], "extra_looks": 0, "over_budget": [], "longest_gaps": {"nudity": 0.9}, "sources": {"picture": "examined", "speech": "absent", "captions": "examined", "screen_text": "not_checked", "title": "examined"}, "languages": [], "unsupported_languages": {}}, "media": {"duration": 6.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1, "has_captions": true}, "models": [{"name": "captions", "version": "1"}, {"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "ours", "version": "ff16bd2132bf"}}','2027-01-02 17:20:20.787433');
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
INSERT INTO "tallies" VALUES('default','seconds:examine',1.14906871700077317655e+00);
INSERT INTO "tallies" VALUES('default','seconds:judge',1.46039899846073240041e-03);
INSERT INTO "tallies" VALUES('default','seconds:queue',0.033857);
CREATE TABLE "tasks" (
	job_id VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	bundle VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	due_at DATETIME NOT NULL, 
	lease_owner VARCHAR, 
	attempts INTEGER NOT NULL, 
	result JSON, 
	status VARCHAR NOT NULL, 
	lease_ends_at DATETIME, 
	queued_at DATETIME, 
	CONSTRAINT pk_tasks PRIMARY KEY (job_id, kind, bundle), 
	CONSTRAINT fk_tasks_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "tasks" VALUES('0664197880b5c899a38509a217296024','exhibits','','default','2027-01-02 17:20:20.164171',NULL,1,'{}','done',NULL,'2027-01-02 17:20:20.169481');
INSERT INTO "tasks" VALUES('066419789c783fb8dcd6665940c9f0e2','exhibits','','default','2027-01-02 17:20:20.795763',NULL,1,'{}','done',NULL,'2027-01-02 17:20:20.796023');
CREATE TABLE tenants (
	name VARCHAR NOT NULL, 
	served_at DATETIME NOT NULL, 
	secret VARCHAR NOT NULL, 
	old_secret VARCHAR, 
	rotated_at DATETIME, keep_safe DOUBLE DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_tenants PRIMARY KEY (name)
);
INSERT INTO "tenants" VALUES('default','2027-01-02 17:20:20.768809','whsec_',NULL,NULL,0.0);
CREATE TABLE word_lists (
	digest VARCHAR NOT NULL, 
	words JSON NOT NULL, 
	CONSTRAINT pk_word_lists PRIMARY KEY (digest)
);
INSERT INTO "word_lists" VALUES('f4d360b8f3ab46b68858161674f10fde3dd718fe55a72104de675dbc4420e801','["glacier*", "moraine"]');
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
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
CREATE INDEX ix_jobs_status_to_fetch_tenant_rank_id ON jobs (status, to_fetch, tenant, rank, id);
CREATE INDEX ix_jobs_tenant_sha256_legal_hold ON jobs (tenant, sha256, legal_hold);
CREATE INDEX ix_decisions_job_id ON decisions (job_id);
CREATE INDEX ix_decisions_video ON decisions (video);
CREATE INDEX ix_findings_evidence_id ON findings (evidence_id);
CREATE INDEX ix_tasks_tenant_kind_bundle ON tasks (tenant, kind, bundle);
CREATE INDEX ix_tasks_status_kind_due_at ON tasks (status, kind, due_at);
COMMIT;
