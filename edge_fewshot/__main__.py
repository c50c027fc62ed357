"""`python -m edge_fewshot` is the `edge-fewshot` command."""

from .cli import main

main()
