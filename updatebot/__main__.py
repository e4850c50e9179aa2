"""`python -m updatebot`."""

from updatebot.cli import main

main()
