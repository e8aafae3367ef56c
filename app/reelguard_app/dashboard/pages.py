"""The dashboard's routes."""

from reelguard_app.dashboard import admin, jobs, models, overview, policies, review, sign_in

PAGES = [page.router for page in (sign_in, overview, jobs, review, policies, models, admin)]
