"""`python -m updatebot`."""

from updatebot.cli.main import main

main()
