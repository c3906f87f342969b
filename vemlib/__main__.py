"""Let `python -m vemlib` stand in for the `vemlib` command."""

from vemlib.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
