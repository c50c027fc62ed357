"""The reference table on the Olivetti faces, and two kinds of fine-tuning beside it. Needs PyTorch.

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


def resnet(head=None):
    network = torchvision.models.resnet18()
    network.load_state_dict(load_file(fetch(CARD.weights, silent)))
    network.fc = head or network.fc
    return network


def transductive(support, labels, queries):
    """The queries' classes before and after fine-tuning as in Dhillon et al., ICLR 2020.

    A cosine classifier on the rectified logits starts from the support. Each epoch takes one step
    on the support's cross-entropy, and one on the entropy of all the queries.
    """
    network, functional = resnet(), torch.nn.functional

    def features(pixels):
        return functional.normalize(network(pixels).relu())

    def answers():
        network.eval()
        with torch.no_grad():
            return head(features(queries)).argmax(1).numpy()

    head = torch.nn.Linear(1000, int(labels.max()) + 1)
    network.eval()
    with torch.no_grad():
        sums = torch.zeros_like(head.weight).index_add(0, labels, features(support))
        head.weight.copy_(functional.normalize(sums))
        head.bias.zero_()
    before, optimiser = (
        answers(),
        torch.optim.Adam([*network.parameters(), *head.parameters()], 5e-5),
    )
    network.train()
    for _ in range(25):
        for pixels in (support, queries):
            optimiser.zero_grad()
            logits = head(features(pixels))
            wanted = labels if pixels is support else logits.softmax(1)
            functional.cross_entropy(logits, wanted).backward()
            optimiser.step()
    return before, answers()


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
    shown, asked = place == 0, place >= 5
    before, after = (
        (found == person[asked]).mean()
        for found in transductive(pixels[shown], truth[shown], pixels[asked])
    )
    print(
        f"Transductive fine-tuning on one photo each, which sees all the queries at once: "
        f"{after:.3f}, from {before:.3f} at its start."
    )


if __name__ == "__main__":
    main()
