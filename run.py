"""`python run.py algo=trpo env=atari_pong` is `drillbook train algo=trpo env=atari_pong`."""

import sys

from drillbook.runner.cli import main

if __name__ == "__main__":
    # Python puts this folder first on the import path, where our `envs` would hide the user's.
    if not sys.flags.safe_path:
        del sys.path[0]
    sys.argv.insert(1, "train")
    sys.exit(main())
