"""Runs the commands that arrive as lines of JSON, with the checkout in the working directory.

One process serves them all, because starting one for each would take most of a test's time.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from console.management import main

for line in sys.__stdin__:
    arguments, typed = json.loads(line)
    sys.stdin = io.StringIO(typed)
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main.run(arguments)
    print(json.dumps([status, out.getvalue(), err.getvalue()]), flush=True)
