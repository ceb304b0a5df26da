"""Iris with one hidden layer, on the raw measurements of UCI's iris.data."""

from sklearn.model_selection import train_test_split

from tepal import datasets, nn


def uci_iris():
    """UCI's file departs from Fisher's paper, which scikit-learn follows, in two rows."""
    (x, species), _ = datasets.load("iris", test_split=0)
    x[[34, 37]] = 4.9, 3.1, 1.5, 0.1
    return x, species


def main(seed=0, verbose=1):
    nn.utils.set_random_seed(seed)
    x, species = uci_iris()
    y = nn.utils.to_categorical(species)
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=7)

    network = nn.Sequential()
    network.add(nn.layers.Dense(16, activation="relu", input_shape=(4,)))
    network.add(nn.layers.Dense(3, activation="softmax"))
    network.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    network.fit(x_train, y_train, batch_size=10, epochs=200, verbose=verbose)
    return network.evaluate(x_test, y_test, verbose=0)[1]


if __name__ == "__main__":
    print(f"Test accuracy: {main():.1%}")
