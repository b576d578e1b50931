"""Names the files that have appeared in a folder since the last successful run."""

import json
import os
import sys
from pathlib import Path

checkpoint = Path(os.environ["RUNNER_CHECKPOINT"])
seen = json.loads(checkpoint.read_text() or "[]")
present = sorted(os.listdir(sys.argv[1]))

if new := [name for name in present if name not in seen]:
    print(f"New in {sys.argv[1]}: {', '.join(new)}")
checkpoint.write_text(json.dumps(present))
