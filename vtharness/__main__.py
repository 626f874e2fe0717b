import sys

from vtharness.cli.main import main

sys.exit(main())
