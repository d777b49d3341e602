import sys

from lanecheck.cli import main

if __name__ == "__main__":
    sys.exit(main())
