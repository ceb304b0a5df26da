"""LeNet-5 on MNIST, with turned and shifted digits and a rate that halves every ten epochs."""

from tepal import datasets, nn
from tepal.nn import layers


def main(seed=0, verbose=1):
    nn.utils.set_random_seed(seed)
    (x_train, y_train), (x_test, y_test) = datasets.load("mnist")

    # The pixels stay bytes: the network scales them, so a saved copy needs no other preparation.
    network = nn.Sequential(
        [
            nn.Input((28, 28, 1)),
            layers.RandomRotation(10 / 360, fill_mode="nearest"),
            layers.RandomTranslation(0.1, 0.1, fill_mode="nearest"),
            layers.Rescaling(1 / 255),
            layers.Conv2D(6, 5, activation="relu"),
            layers.MaxPooling2D(2),
            layers.BatchNormalization(),
            layers.Conv2D(16, 5, activation="relu"),
            layers.MaxPooling2D(2),
            layers.Flatten(),
            layers.Dense(120, activation="relu"),
            layers.Dropout(0.5),
            layers.Dense(84, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    network.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    halving = nn.callbacks.LearningRateScheduler(lambda epoch: 0.01 * 0.5 ** (epoch // 10))
    network.fit(x_train, y_train, batch_size=64, epochs=20, callbacks=[halving], verbose=verbose)
    return network.evaluate(x_test, y_test, verbose=0)[1]


if __name__ == "__main__":
    print(f"Test accuracy: {main():.1%}")
