"""Checks that a file is a Trace Event timeline of the kernel `halves fold_0`, from the source file named."""

import json
import sys
from pathlib import Path

events = [event for event in json.loads(Path(sys.argv[1]).read_text()) if event["ph"] == "X"]
assert events
for event in events:
    assert event["name"] == "halves fold_0"
    assert (event["args"]["file"], event["args"]["line"]) == (sys.argv[2], 2)
    assert event["dur"] > 0 and event["ts"] > 0
assert len({event["tid"] for event in events}) == len({event["args"]["worker"] for event in events}) == 2
