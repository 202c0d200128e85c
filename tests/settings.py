"""The product's settings, in a data folder that belongs to this test process."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("EXPUNGE_")]:
    del os.environ[name]
_folder = tempfile.mkdtemp(prefix="expunge-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
# DATABASE_URL may name someone's real database, so tests take their server from a variable of their own.
os.environ.update(
    EXPUNGE_DATA_DIR=_folder, DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""), CELERY_BROKER_URL=""
)

from console.settings import *  # noqa: E402, F403
from console.settings import DATABASES, EMBEDDED_DATABASE, LOOPBACK_HOSTS  # noqa: E402

LOOPBACK_HOSTS = [*LOOPBACK_HOSTS, "testserver"]

if EMBEDDED_DATABASE:
    DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    DATABASES["default"]["TEST"] = {"NAME": f"expunge_test_{os.getpid()}"}
    DATABASES["default"]["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
REWRITE_SHARE = 1  # Tasks run in the test's own thread, and no sweep follows to finish one that was put off.
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
