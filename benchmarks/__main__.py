"""Run every benchmark of docs/benchmarks.md, one after another: `python -m benchmarks`."""

import subprocess
import sys

MODULES = "leiden brackets race systems scale growth reading breadth quality distributed linkage"

for module in MODULES.split():
    print(f"\n# {module}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)
