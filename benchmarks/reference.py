"""The reference table on the Olivetti faces, and full fine-tuning beside it. Needs PyTorch.

The first K photos of each person are enrolled, and the last five asked, at 112 pixels.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
import torchvision
from safetensors.torch import load_file

from edge_fewshot.evaluation.methods import cosine, logistic
from edge_fewshot.images import unit
from edge_fewshot.model.cards import cards
from edge_fewshot.model.hub import fetch
from edge_fewshot.progress import silent
from rig import table

CARD = cards()["resnet18-plain"]


def resnet(head):
    network = torchvision.models.resnet18()
    network.load_state_dict(load_file(fetch(CARD.weights, silent)))
    network.fc = head
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("olivetti", type=Path, help="one folder of ten photos a person")
    folders = sorted(parser.parse_args().olivetti.iterdir())
    grey = torch.tensor(
        np.array([cv2.imread(str(p), 0) for f in folders for p in sorted(f.iterdir())])
    )
    # The table scales by the set's brightest pixel, not by 255.
    pixels = torch.nn.functional.interpolate((grey / grey.max())[:, None], 112, mode="bilinear")
    mean, deviation = (
        torch.tensor(v)[:, None, None] for v in (CARD.recipe.mean, CARD.recipe.deviation)
    )
    pixels, (person, place) = (pixels - mean) / deviation, np.divmod(np.arange(len(grey)), 10)
    with torch.inference_mode():
        vectors = unit(resnet(torch.nn.Identity()).eval()(pixels).numpy())

    def accuracy(rule, shots):
        scores = rule(vectors[place < shots], person[place < shots], vectors[place >= 5])
        return f"{(scores.argmax(1) == person[place >= 5]).mean():.3f}"

    rows = [(shots, accuracy(cosine, shots), accuracy(logistic, shots)) for shots in (1, 2, 5)]
    table("Frozen ResNet-18", ["Shots", "Nearest prototype", "Logistic probe"], rows)

    torch.manual_seed(0)
    network, truth = resnet(torch.nn.Linear(512, len(folders))), torch.tensor(person)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4)
    for _ in range(8):
        for batch in (10 * torch.randperm(len(folders))).split(10):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(pixels[batch]), truth[batch]).backward()
            optimiser.step()
    with torch.inference_mode():
        right = (network.eval()(pixels).argmax(1) == truth).numpy()
    print(
        f"\nFine-tuned on one photo each: {right[place == 0].mean():.3f} on those photos, "
        f"{right[place >= 5].mean():.3f} on the last five."
    )


if __name__ == "__main__":
    main()
