"""Makes `python -m pathboost.cli` the same as `pathboost`."""

from pathboost.cli import main

main()
