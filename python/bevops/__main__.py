import sys

from bevops.cli import main

sys.exit(main())
