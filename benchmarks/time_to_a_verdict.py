"""How long `pytest -k OP --hw mi210` and `make conformance` take, start-up included."""

import argparse
import tempfile

from pytest_cost import cost_of

from lanecheck.op import op_names

_EVERYTHING = "conformance"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*op_names(), _EVERYTHING])
    parser.add_argument("--warm-only", action="store_true", help="use the caches as they are")
    options = parser.parse_args()
    for name in options.names:
        selection = ["-n", "auto"] if name == _EVERYTHING else ["-k", f"test_{name}[", "--hw=mi210"]
        if options.warm_only:
            print(f"{name}: warm {cost_of(selection, {})}", flush=True)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            empty = {
                "TRITON_CACHE_DIR": f"{scratch}/triton",
                "LANECHECK_CACHE_DIR": f"{scratch}/ours",
            }
            cold, warm = cost_of(selection, empty), cost_of(selection, empty)
        print(f"{name}: cold {cold}; warm {warm}", flush=True)


if __name__ == "__main__":
    main()
