"""Serves a Django app for a preview. `manage.py shell` runs this, so the settings are loaded."""

# mypy: disable-error-code="import-not-found,import-untyped"

import os

from django.conf import settings
from django.core.management import call_command
from django.db import connections

# These are the host names that a preview's link can have.
settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "localhost", "127.0.0.1"]
if "RELAY_PREVIEW_HOST" in os.environ:
    host = os.environ["RELAY_PREVIEW_HOST"]
    settings.ALLOWED_HOSTS.append(f"[{host}]" if ":" in host else host)

# A card's migrations must not run on a database that others use.
if all(database.vendor == "sqlite" for database in connections.all()):
    call_command("migrate", interactive=False)
else:
    print("[No migrations are run, because SQLite is not the app's only database.]")

call_command("runserver", os.environ["PORT"], use_reloader=False)
