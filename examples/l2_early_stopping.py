"""Two guards against overfitting: a penalty on large weights, and stopping at the best epoch."""

from tepal import datasets, nn

nn.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = datasets.load("digits")

network = nn.Sequential(
    [
        nn.Input((8, 8)),
        nn.layers.Rescaling(1 / 255),
        nn.layers.Flatten(),
        nn.layers.Dense(64, activation="relu", kernel_regularizer=nn.regularizers.l2(1e-4)),
        nn.layers.Dense(10, activation="softmax"),
    ]
)
network.compile(nn.optimizers.Adam(0.005), "sparse_categorical_crossentropy", metrics=["accuracy"])

# Rows that choose the epoch cannot also give the score, so they come out of the training part.
stopping = nn.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
history = network.fit(x_train, y_train, epochs=500, validation_split=0.2, callbacks=[stopping])

print(f"Kept epoch {stopping.best_epoch + 1} of {len(history.epoch)}.")
print(f"Test accuracy: {network.evaluate(x_test, y_test, verbose=0)[1]:.1%}")
