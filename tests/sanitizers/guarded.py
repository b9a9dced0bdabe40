"""Runs a script, with its arguments, so that every buffer of every tape is guarded."""

import runpy
import sys

from support.guards import guarded_tapes

del sys.argv[0]
with guarded_tapes():
    runpy.run_path(sys.argv[0], run_name="__main__")
