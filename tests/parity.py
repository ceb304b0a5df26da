"""Builds one network in Tepal and in real Keras, and holds them to the same numbers."""

from unittest.mock import patch

import jax
import keras
import numpy as np

from tepal import nn
from tepal.engine.memory import Variable

TOLERANCE = 1e-5


def assert_close(ours, theirs, what=""):
    """To 1e-5, relative to the largest value where that is above 1."""
    scale = max(1.0, float(np.abs(theirs).max()))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE * scale, err_msg=what)


def twins(build, seed=0):
    """`build(library)` in each library, with the same weights, none at its neutral start."""
    with nn.utils.seeded(seed):
        ours = build(nn)
    # JAX would compile a random draw for every shape, only for it to be overwritten.
    with patch.object(
        keras.initializers.VarianceScaling, "__call__", keras.initializers.Zeros.__call__
    ):
        theirs = build(keras)
    rng = np.random.default_rng(seed)
    ours.set_weights([w + rng.uniform(0, 0.3, w.shape) * (w.ndim == 1) for w in ours.get_weights()])
    theirs.set_weights(ours.get_weights())
    return ours, theirs


def labels_for(loss, samples, units, rng):
    numbers = rng.integers(units, size=samples)
    if "Binary" in type(loss).__name__:
        return rng.integers(2, size=(samples, units)).astype("float32")
    return numbers if "Sparse" in type(loss).__name__ else np.eye(units, dtype="float32")[numbers]


def assert_parity(build, loss=None, samples=11, weighted=False, x=None, y=None, seed=0):
    """Outputs, loss, gradients and normalisation statistics, from the same weights and batch."""
    loss = loss or (lambda k: k.losses.SparseCategoricalCrossentropy())
    ours, theirs = twins(build, seed)
    rng = np.random.default_rng(seed)
    if x is None:
        x = rng.normal(size=(samples, *ours.input_shape[1:])).astype("float32")
    if y is None:
        y = labels_for(loss(nn), len(x), ours.output_shape[-1], rng)
    weights = rng.uniform(0, 2, len(x)).astype("float32") if weighted else None

    def keras_loss(trainable, fixed, training):
        outputs, fixed, penalties = theirs.stateless_call(
            trainable, fixed, x, training=training, return_losses=True
        )
        return loss(keras)(y, outputs, weights) + sum(penalties), (outputs, fixed)

    @jax.jit
    def keras_results(*state):
        trained = jax.value_and_grad(keras_loss, has_aux=True)(*state, True)
        return keras_loss(*state, False), trained

    trainable, fixed = theirs.trainable_variables, theirs.non_trainable_variables
    (scored, (outputs, _)), ((trained, (_, statistics)), gradients) = keras_results(
        [v.value for v in trainable], [v.value for v in fixed]
    )

    # One step of plain descent at rate 1 subtracts exactly the gradient.
    ours.compile(nn.optimizers.SGD(1.0), loss(nn))
    assert_close(ours.predict(x), outputs, "outputs")
    assert_close(ours.evaluate(x, y, verbose=0, sample_weight=weights), scored, "scored loss")
    before = ours.get_weights()
    assert_close(ours.train_on_batch(x, y, weights), trained, "training loss")
    gradient_of = dict(zip(map(id, trainable), gradients, strict=True))
    statistic_of = dict(zip(map(id, fixed), statistics, strict=True))
    for variable, old, new in zip(theirs.weights, before, ours.get_weights(), strict=True):
        if id(variable) in gradient_of:
            assert_close(old - new, gradient_of[id(variable)], f"gradient of {variable.path}")
        else:
            assert_close(new, statistic_of[id(variable)], variable.path)


def assert_same_steps(optimizer, shapes=((5, 3), (3,), (2, 2, 3, 20)), steps=20):
    """The same weights after each of so many steps from the same gradients."""
    rng = np.random.default_rng(0)
    values = [rng.normal(size=shape).astype("float32") for shape in shapes]
    ours, theirs = [Variable(v) for v in values], [keras.Variable(v) for v in values]
    our_optimizer, their_optimizer = optimizer(nn), optimizer(keras)
    their_optimizer.build(theirs)
    their_step = jax.jit(their_optimizer.stateless_apply)
    state, expected = [v.value for v in their_optimizer.variables], values
    for step in range(steps):
        # Down to sizes where epsilon matters.
        gradients = [(rng.normal(size=s) * 10 ** rng.uniform(-7, 0, s)).astype("f") for s in shapes]
        our_optimizer.apply_gradients(zip(gradients, ours, strict=True))
        expected, state = their_step(state, gradients, expected)
        for weight, value in zip(ours, expected, strict=True):
            assert_close(weight.numpy(), value, f"step {step}")
    for variable, value in zip(
        [*their_optimizer.variables, *theirs], [*state, *expected], strict=True
    ):
        variable.assign(value)
    our_optimizer.finalize_variable_values(ours)
    their_optimizer.finalize_variable_values(theirs)
    for weight, variable in zip(ours, theirs, strict=True):
        assert_close(weight.numpy(), variable.numpy(), "final weights")
