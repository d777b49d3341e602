"""How long `pytest -k OP --hw mi210` takes for each op, start-up included."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lanecheck.op import op_names

CHECKOUT = Path(__file__).resolve().parent.parent


def seconds_for(op: str, scratch: str, caches: dict[str, str]) -> float:
    command = [sys.executable, "-m", "pytest", "-k", f"test_{op}[", "--hw=mi210"]
    command.append(f"--results={scratch}/results")
    started = time.monotonic()
    done = subprocess.run(command, cwd=CHECKOUT, env=os.environ | caches, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{op} does not pass, so its time means nothing:\n{done.stdout.decode()}")
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=op_names())
    parser.add_argument("--warm-only", action="store_true", help="use the caches as they are")
    options = parser.parse_args()
    for op in options.ops:
        with tempfile.TemporaryDirectory() as scratch:
            if options.warm_only:
                print(f"{op}: {seconds_for(op, scratch, {}):.1f} s warm", flush=True)
                continue
            empty = {
                "TRITON_CACHE_DIR": f"{scratch}/triton",
                "LANECHECK_CACHE_DIR": f"{scratch}/ours",
            }
            cold, warm = seconds_for(op, scratch, empty), seconds_for(op, scratch, empty)
            print(f"{op}: {cold:.1f} s cold, {warm:.1f} s warm", flush=True)


if __name__ == "__main__":
    main()
