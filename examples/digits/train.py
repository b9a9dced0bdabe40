"""Trains the demo's digit classifier and saves it beside this file. It needs paddlepaddle 2.6 and scikit-learn.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository,
CC BY 4.0), as scikit-learn ships it: 1,797 pictures of 8x8 pixels. The sample is one of those held out from training.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.base.proto import framework_pb2
from PIL import Image
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT, EPOCHS, BATCH = 300, 15, 50


def block(channels, filters, size, **options):
    conv = nn.Conv2D(channels, filters, size, padding=size // 2, bias_attr=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2D(filters), nn.ReLU())


def train(images, labels, random):
    features = [block(1, 16, 3), block(16, 16, 3, groups=16), block(16, 32, 1), nn.MaxPool2D(2), block(32, 32, 3)]
    net = nn.Sequential(*features, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(3e-3, EPOCHS)
    optimizer = paddle.optimizer.Adam(schedule, parameters=net.parameters())
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(images)), len(images) // BATCH):
            nn.functional.cross_entropy(
                net(paddle.to_tensor(images[batch])), paddle.to_tensor(labels[batch])
            ).backward()
            optimizer.step()
            optimizer.clear_grad()
        schedule.step()
    return nn.Sequential(net, nn.Softmax())


def drop_call_stacks(path):
    """Paddle records where each op was made, with the paths of the machine that saved it."""
    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for op in program.blocks[0].ops:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    path.write_bytes(program.SerializeToString())


def main():
    paddle.seed(0)
    random = np.random.default_rng(0)
    digits = load_digits()
    order = random.permutation(len(digits.images))
    images, labels = (digits.images[order, None] / 16).astype(np.float32), digits.target[order]
    net = train(images[HELD_OUT:], labels[HELD_OUT:], random)
    net.eval()
    scores = net(paddle.to_tensor(images[:HELD_OUT])).numpy()
    print(f"{(scores.argmax(1) == labels[:HELD_OUT]).sum()} of {HELD_OUT} held-out pictures are read correctly")
    print(f"the sample is a {labels[0]}; Paddle's scores for it are {scores[0].tolist()}")

    paddle.jit.save(net, str(HERE / "model"), input_spec=[paddle.static.InputSpec([None, 1, 8, 8], "float32", "image")])
    (HERE / "model.pdiparams.info").unlink()
    drop_call_stacks(HERE / "model.pdmodel")
    np.save(HERE / "sample.npy", images[:1])
    Image.fromarray(np.rint(images[0, 0] * 255).astype(np.uint8)).save(HERE / "sample.png", optimize=True)


if __name__ == "__main__":
    main()
