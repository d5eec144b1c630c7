"""Measures Relay's speed and size against this machine's floor. See --help."""

import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    # Python has cached this file before its first line runs.
    shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)

    from command import main

    main()
