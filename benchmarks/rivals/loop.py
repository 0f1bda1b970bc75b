"""Rows a second through one training loop, on one core: loop.py TOOL INPUTS HIDDEN BATCH"""

import os
import sys
import time

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
import numpy as np

tool, (inputs, hidden, batch) = sys.argv[1], map(int, sys.argv[2:])
rng = np.random.default_rng(0)
x = rng.standard_normal((16_384, inputs), np.float32)
y = (x[:, :1] + rng.standard_normal((len(x), 1), np.float32) > 0).astype(np.float32)
EPOCHS = 10

if tool == "nnkaggle":
    from nnkaggle.config.schema import Adam, Mlp
    from nnkaggle.features.inputs import Inputs, Piece
    from nnkaggle.network.adam import adam
    from nnkaggle.network.losses import LOSSES
    from nnkaggle.network.net import Net
    from nnkaggle.network.objective import Objective

    net, prior = Net(Mlp(hidden=[hidden]), inputs, 1, LOSSES["logistic"]), np.zeros(1)
    objective = Objective(net, Inputs((Piece("plain", column) for column in x.T), len(x)), y, np.ones(len(x)), 0, prior)

    def run() -> None:
        adam(Adam(0.001, EPOCHS, batch), objective, net.initial(rng, prior), rng, lambda *_: None)

elif tool == "scikit-learn":
    from sklearn.neural_network import MLPClassifier

    def run() -> None:
        MLPClassifier(hidden, alpha=0, batch_size=batch, max_iter=EPOCHS, n_iter_no_change=EPOCHS).fit(x, y[:, 0])

elif tool == "pytorch":
    import torch

    def run() -> None:
        model = torch.nn.Sequential(torch.nn.Linear(inputs, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, 1))
        optimizer, (xs, ys) = torch.optim.Adam(model.parameters(), fused=True), map(torch.from_numpy, (x, y))
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(x)).split(batch):
                optimizer.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(model(xs[rows]), ys[rows]).backward()
                optimizer.step()

else:
    first, second = (rng.standard_normal(shape, np.float32) for shape in ((inputs, hidden), (hidden, 1)))

    def run() -> None:
        """The five matrix products of a step, and nothing else."""
        rows = x[:batch]
        for _ in range(EPOCHS * len(x) // batch):
            active = np.dot(rows, first)
            delta = np.dot(active, second)
            np.dot(active.T, delta)
            np.dot(rows.T, np.dot(delta, second.T))


run()  # once to warm up
start = time.perf_counter()
run()
print(EPOCHS * len(x) / (time.perf_counter() - start))
