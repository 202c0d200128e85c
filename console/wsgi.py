"""The WSGI application: `gunicorn console.wsgi`."""

import os
import sys

from django.core.wsgi import get_wsgi_application

APP_LOAD_ERROR = 4  # After most other statuses gunicorn would start the worker again, for ever.

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
try:
    application = get_wsgi_application()

    from console.config import production

    production.refuse_if_unsafe(needs_broker=True)
except SystemExit as refusal:
    print(refusal.code, file=sys.stderr)
    sys.exit(APP_LOAD_ERROR)
