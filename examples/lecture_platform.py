"""A small platform that holds a lecture until Reelguard's webhooks have cleared both its files.

    export REELGUARD_SERVER=http://127.0.0.1:8000 REELGUARD_KEY=$(cat data/admin.key)
    export WEBHOOK_SECRET=whsec_...    # from POST /v1/webhooks {"url": ".../webhook"}
    python examples/lecture_platform.py --port 9000 --folder lectures

    curl -F presenter=@camera.mp4 -F slides=@screen.mp4 http://127.0.0.1:9000/lectures
    curl http://127.0.0.1:9000/lectures/ID           # held, published or blocked
    curl http://127.0.0.1:9000/lectures/ID/slides    # the video, once it is published

On one machine, start Reelguard with REELGUARD_ALLOWED_HOSTS=127.0.0.1, or it won't call back.
"""

import argparse
import os
import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import Literal

import uvicorn
from fastapi import FastAPI, HTTPException, Request, UploadFile
from fastapi.responses import FileResponse

from reelguard.client import Client
from reelguard.errors import InvalidError

SCHEMA = """CREATE TABLE IF NOT EXISTS parts (
    lecture, part, outcome DEFAULT 'hold', revision DEFAULT 0, PRIMARY KEY (lecture, part))"""


def create_platform(client: Client, secret: str, folder: Path, policy: str) -> FastAPI:
    app = FastAPI()

    def query(statement, *values):
        with closing(sqlite3.connect(folder / "platform.db")) as database, database:
            return database.execute(statement, values).fetchall()

    def state_of(lecture):
        outcomes = {row[0] for row in query("SELECT outcome FROM parts WHERE lecture=?", lecture)}
        if not outcomes:
            raise HTTPException(404)
        return "blocked" if "block" in outcomes else "held" if "hold" in outcomes else "published"

    @app.post("/lectures", status_code=201)
    def upload(presenter: UploadFile, slides: UploadFile):
        lecture, parts = uuid.uuid4().hex, {"presenter": presenter, "slides": slides}
        # Both rows come first: a webhook may arrive before the second file has been sent.
        query("INSERT INTO parts (lecture, part) VALUES (?1, 'presenter'), (?1, 'slides')", lecture)
        for part, video in parts.items():
            with (path := folder / f"{lecture}-{part}").open("wb") as file:
                shutil.copyfileobj(video.file, file)
            client.submit(path, policy=policy, external_id=lecture, metadata={"part": part})
        return {"id": lecture, "state": state_of(lecture)}

    @app.post("/webhook", status_code=204)
    async def webhook(request: Request):
        try:
            job = client.verify_webhook(secret, await request.body(), request.headers).job
        except InvalidError:
            raise HTTPException(401) from None
        if job:
            # Events may come twice or out of order, so only a higher revision counts.
            change = "UPDATE parts SET outcome=?1, revision=?2"
            change += " WHERE lecture=?3 AND part=?4 AND revision<?2"
            query(change, job.outcome, job.revision, job.external_id, str(job.metadata.get("part")))

    @app.get("/lectures/{lecture}")
    def status(lecture: str):
        return {"id": lecture, "state": state_of(lecture)}

    @app.get("/lectures/{lecture}/{part}")
    def watch(lecture: str, part: Literal["presenter", "slides"]):
        if state_of(lecture) != "published":
            raise HTTPException(403, "This lecture is not published.")
        return FileResponse(folder / f"{lecture}-{part}", media_type="video/mp4")

    folder.mkdir(parents=True, exist_ok=True)
    query(SCHEMA)
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--port", type=int, default=9000)
    parser.add_argument("--folder", type=Path, default=Path("lectures"))
    parser.add_argument("--policy", default="default")
    arguments = parser.parse_args()
    reelguard = Client(os.environ["REELGUARD_SERVER"], os.environ["REELGUARD_KEY"])
    platform = create_platform(
        reelguard, os.environ["WEBHOOK_SECRET"], arguments.folder, arguments.policy
    )
    uvicorn.run(platform, port=arguments.port, log_level="warning")
