BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE evidence (
	id INTEGER NOT NULL, 
	job_id VARCHAR NOT NULL, 
	gzipped_json BLOB NOT NULL, 
	CONSTRAINT pk_evidence PRIMARY KEY (id), 
	CONSTRAINT fk_evidence_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "evidence" VALUES(1,'18f6d93e0e83ab4693f3e6133b22e932',X'1F8B0800597C386B00FFBD56ED6EE230107C15E4DFB9887C34401EE05EA2AA22136F82D5C446B6D3A342BCFB8D1D2029F4A4BB53E90F9071BCB333B3EB0D47D668D373C7CA24627BB9A74E2A0A3F7A1292B3F2C8C460B8935AB1721D2F23F64B0AB76365BEC67A47B2DD21365DA511ABB5721CD186950C8846DB57CE22F62605E9AAD6826A3CD8A5458ECD1DB7151F84D4AC6C7867E972CC195EBF5AE43F79BC3732BC059B23A303EF012D90375E1545C43AAD5AB2AE6AF99E95CB7813B1C6F09E6C656B6DFCB904120665880BBEED80F17C64D67103B2670452381514E190F5F2983383AAB94378C404414CE73777B410D40F07320BCBA528173F65470B849358EC0D41EA60A87B474C600F3AD0278520400671A717A8B1B5199C54EF5E8D257825AA4EEBD7AA31BAF77B0DAFA96A80E6C92EE31C82FCCEF5B787988511BC01D63286F10D80603AD638D44825A46AE121144304D5CE3F640A6E3B4FB24725A0EBC814FC1A1F9022F7234B97CA978B8C0DC56675F224D6E92A83838201B9E35BEA3C2E1B69562D29E9782739AA8BB060DB5C46C4B683731A05ADE8B0D7763C30C66EBDE9EE7E7FC29C423E0FE06AF8884B733850EDDEE7BC088F279ADCF47BE9EC273B33A657FF2124C0DD50FA8C6B6035B3E383DA69FF6ACC65EB25627A6BC9BC85AB3656EFDCAF4BDFA3A15BB1CAB2D09AA8EAF91802FFD076BEB1DB50CA670FE13FC9F841CCAC972E5D1ACD326E7C9E73CE4DB1FA869C49BCBEE6C4FA5B72A63186445089D59DB3C7B1E371133E36759830BE18EB1CB774AB0FC1E004530937305DE13B2912BF5E172FA74794278D97DE9E0BF19BE2FC2B6D4FF8423BB05E7D0D6B0C533A4D3D955DBB18ABFFF11A437FF27A249D4F5E6F9EBE86F538B0E7B4A7AB90C5F757E12FDCC684BE25FE1488675EC4267B0C71BCE5AEF7E9FCC67BF8DCC821EAD298B97F337D79C69BA6CAFD7B32DC03AC1E321AEF12A20DCF098B87CCA8901053E3EEEF0CFE45FC06A2EF5CEAAD090000');
CREATE TABLE job_models (
	job_id VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	CONSTRAINT pk_job_models PRIMARY KEY (job_id, name), 
	CONSTRAINT fk_job_models_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "job_models" VALUES('18f6d93e0e83ab4693f3e6133b22e932','nudenet-320n','c15d8273adad');
INSERT INTO "job_models" VALUES('18f6d93e1958d0e1a350982bab404c02','nudenet-320n','c15d8273adad');
CREATE TABLE jobs (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	progress DOUBLE NOT NULL, 
	verdict VARCHAR, 
	outcome VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	error JSON, 
	sha256 VARCHAR NOT NULL, 
	size BIGINT NOT NULL, 
	upload_kept BOOLEAN NOT NULL, 
	policy JSON NOT NULL, 
	external_id VARCHAR, 
	collection VARCHAR, 
	filename VARCHAR, 
	caller_metadata JSON NOT NULL, 
	rank INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DATETIME NOT NULL, 
	lease_owner VARCHAR, 
	lease_ends_at DATETIME, 
	created_at DATETIME NOT NULL, 
	started_at DATETIME, 
	finished_at DATETIME, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_tenant FOREIGN KEY(tenant) REFERENCES tenants (name)
);
INSERT INTO "jobs" VALUES('18f6d93e0e83ab4693f3e6133b22e932','default','done',1.0,'flagged','block',3,NULL,'ec4041e7e6689a9e7d754165844fdd510bd6de17956267c9e9e2e7fd3370ac8c',70892,1,'{"name": "no-faces", "description": "", "rules": [{"labels": ["face_female", "face_male"], "review_at": null, "flag_at": null, "action": "flag"}]}','lecture-1',NULL,NULL,'{"room": "B12"}',1,1,'2027-01-02 04:26:01.740627',NULL,NULL,'2027-01-02 04:26:01.740634','2027-01-02 04:26:01.747000','2027-01-02 04:26:01.887336');
INSERT INTO "jobs" VALUES('18f6d93e1958d0e1a350982bab404c02','default','failed',0.0,NULL,'hold',3,'{"code": "not_a_video", "message": "The file is a PDF document, not a video."}','86edbaa24831badfa0a8b04bb410141e2ee4182b6d0014493fe262a7a331c20b',8,1,'{"name": "default", "description": "Exposed genitals, anus, buttocks and female breasts.", "rules": [{"labels": ["anus_exposed", "buttocks_exposed", "female_breast_exposed", "female_genitalia_exposed", "male_genitalia_exposed"], "review_at": null, "flag_at": null, "action": "flag"}]}',NULL,NULL,NULL,'{}',1,1,'2027-01-02 04:26:01.920434',NULL,NULL,'2027-01-02 04:26:01.920441','2027-01-02 04:26:01.924736','2027-01-02 04:26:01.930888');
CREATE TABLE keys (
	id VARCHAR NOT NULL, 
	tenant VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	CONSTRAINT pk_keys PRIMARY KEY (id), 
	CONSTRAINT fk_keys_tenant FOREIGN KEY(tenant) REFERENCES tenants (name), 
	CONSTRAINT uq_keys_digest UNIQUE (digest)
);
INSERT INTO "keys" VALUES('44f7ace9dab4','default','admin.key','5028b630702c98700c88a8fad4b956dd9b1a15f916347416daee9a688f52ef66','2027-01-02 04:25:59.994965',NULL);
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
INSERT INTO "reports" VALUES(1,'18f6d93e0e83ab4693f3e6133b22e932',1,'{"verdict": "flagged", "score": 0.846, "reasons": [{"code": "rule_matched", "message": "face_female from 0:02 to 0:04"}, {"code": "truncated", "message": "truncated from 0:04 to 0:08: the demuxer said: File ended prematurely"}], "checked": ["face_female", "face_male"], "scores": {"nudity": 0.846}, "segments": [{"start": 2.067, "end": 3.967, "peak_at": 3.0, "label": "face_female", "score": 0.846, "action": "flag", "detector": "nudity", "box": [0.167, 0.224, 0.161, 0.295], "track": 0, "hidden": false}], "coverage": {"examined": 4.766, "longest_gap": 0.9, "frames_scored": 11, "unreadable": [{"start": 4.766, "end": 8.0, "reason": "truncated", "detail": "the demuxer said: File ended prematurely", "track": 0, "hidden": false}]}, "media": {"duration": 8.0, "width": 480, "height": 272, "container": "matroska", "video_codec": "h264", "has_audio": false, "video_tracks": 1}, "models": [{"name": "nudenet-320n", "version": "c15d8273adad"}], "policy": {"name": "no-faces", "version": "c202315a4f42"}}','2027-01-02 04:26:01.888762');
CREATE TABLE tenants (
	name VARCHAR NOT NULL, 
	CONSTRAINT pk_tenants PRIMARY KEY (name)
);
INSERT INTO "tenants" VALUES('default');
CREATE INDEX ix_jobs_status_rank_id ON jobs (status, rank, id);
CREATE INDEX ix_jobs_tenant_collection_id ON jobs (tenant, collection, id);
CREATE INDEX ix_jobs_tenant_external_id_id ON jobs (tenant, external_id, id);
CREATE INDEX ix_jobs_tenant_id ON jobs (tenant, id);
CREATE INDEX ix_jobs_tenant_outcome_id ON jobs (tenant, outcome, id);
CREATE INDEX ix_jobs_tenant_status_id ON jobs (tenant, status, id);
CREATE INDEX ix_jobs_tenant_verdict_id ON jobs (tenant, verdict, id);
CREATE INDEX ix_evidence_job_id ON evidence (job_id);
CREATE INDEX ix_reports_evidence_id ON reports (evidence_id);
CREATE INDEX ix_reports_job_id ON reports (job_id);
COMMIT;
