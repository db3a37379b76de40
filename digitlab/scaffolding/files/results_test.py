"""What this project's results must satisfy. Run `dvc repro` first, and add your own tests here."""

import json
from pathlib import Path

SCORES = Path(__file__).parent.parent / "metrics/scores.json"
LEAST_ACCURACY = 0.65  # The article's recipe passes this. Raise it as your network improves.


def test_the_network_reads_new_images_well_enough() -> None:
    scores = json.loads(SCORES.read_text("utf-8"))
    assert scores["validation"]["accuracy"] >= LEAST_ACCURACY
