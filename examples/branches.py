"""A network with two branches and a shortcut, with batch normalisation and Nadam."""

from tepal import datasets, nn
from tepal.nn import layers

nn.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = datasets.load("digits")


def block(x, filters, size):
    x = layers.Conv2D(filters, size, padding="same", use_bias=False)(x)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))


image = nn.Input((8, 8, 1))
scaled = layers.Rescaling(1 / 255)(image)
joined = layers.Concatenate()([block(scaled, 8, 3), block(scaled, 8, 5)])
refined = layers.Add()([joined, block(joined, 16, 3)])
features = layers.Flatten()(layers.MaxPooling2D()(refined))
network = nn.Model(image, layers.Dense(10, activation="softmax")(features))
network.summary()

network.compile(nn.optimizers.Nadam(0.003), "sparse_categorical_crossentropy", metrics=["accuracy"])
network.fit(x_train, y_train, epochs=10)
print(f"Test accuracy: {network.evaluate(x_test, y_test, verbose=0)[1]:.1%}")
