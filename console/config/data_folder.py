"""Where the data folder is. Needed before Django's settings load."""

import os
from pathlib import Path

import platformdirs

DATABASE_FILE = "expunge.sqlite3"


def data_dir() -> Path:
    chosen = os.environ.get("EXPUNGE_DATA_DIR")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("expunge", False)
