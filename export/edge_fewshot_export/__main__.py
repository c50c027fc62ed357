"""Write the weight-free graphs again: `python -m edge_fewshot_export FOLDER [NAME...]`."""

import sys
from pathlib import Path

from edge_fewshot.model.cards import cards

from .exporter import weight_free_graphs

for backbone in sys.argv[2:] or cards():
    for name, graph in weight_free_graphs(cards()[backbone]).items():
        Path(sys.argv[1], f"{name}.graph").write_bytes(graph.SerializeToString())
