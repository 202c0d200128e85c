"""Write a release's folder with that release's own program, by default this checkout's.

    TEST_DATABASE_URL=postgresql://… python -m tests.released RELEASE [ITS_CHECKOUT]

First list the release's kinds of source in `installation.py`.
It needs pg_dump, redis-server and the extra `frameworks`.
"""

import os
import sys
from importlib import import_module

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
import_module("tests.released.writing").write(*sys.argv[1:])
