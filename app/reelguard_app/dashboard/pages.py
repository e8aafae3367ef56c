"""The dashboard's routes."""

from reelguard_app.dashboard import admin, jobs, models, overview, policies, review, signing_in

PAGES = [page.router for page in (signing_in, overview, jobs, review, policies, models, admin)]
