"""Iris with two hidden layers and dropout, on standardised measurements."""

from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from tepal import datasets, nn


def main(seed=0, verbose=1):
    nn.utils.set_random_seed(seed)
    (x, species), _ = datasets.load("iris", test_split=0)
    y = nn.utils.to_categorical(species)
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=42)

    # The scaler sees only the training rows, or the test score would flatter.
    scaler = StandardScaler().fit(x_train)
    x_train, x_test = scaler.transform(x_train), scaler.transform(x_test)

    network = nn.Sequential(
        [
            nn.Input((4,)),
            nn.layers.Dense(16, activation="relu"),
            nn.layers.Dense(16, activation="relu"),
            nn.layers.Dropout(0.3),
            nn.layers.Dense(3, activation="softmax"),
        ]
    )
    network.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    # The test rows draw a curve here, and choose nothing.
    network.fit(
        x_train,
        y_train,
        batch_size=8,
        epochs=100,
        validation_data=(x_test, y_test),
        verbose=verbose,
    )
    return network.evaluate(x_test, y_test, verbose=0)[1]


if __name__ == "__main__":
    print(f"Test accuracy: {main():.1%}")
