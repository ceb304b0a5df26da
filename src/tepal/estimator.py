"""A scikit-learn estimator over the same workflow."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from tepal.data import Predictions, ReadOptions, load
from tepal.data.options import NO_OPTIONS
from tepal.errors import TepalError
from tepal.workflow.predicting import predictions
from tepal.workflow.recipes.procedure import RecipeSource, settle
from tepal.workflow.training import fit_unscored


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A neural classifier that learns from every row and column that it is given.

    It takes arrays and pandas or Polars frames, with text columns and missing values as they are.
    The parameters are those of `tepal.train`, with `random_state` for the seed.
    """

    def __init__(
        self,
        recipe: RecipeSource = "auto",
        *,
        epochs: int | None = None,
        balance: bool = False,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.recipe = recipe
        self.epochs = epochs
        self.balance = balance
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise TepalError("Classifier requires y to be passed, but the target y is None.")
        rows, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(rows, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise TepalError("There is nothing to learn from only one class.")
        # Codes spare the labels from being read as text, where "NA" is missing and "a" is "A".
        data = load((rows, codes), ReadOptions(keep_all=True))
        data = replace(data, labels=codes.astype(np.int32), classes=tuple(map(str, classes)))
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31))
        procedure = settle(self.recipe, data, self.epochs, seed, self.balance)
        self.pipeline_ = fit_unscored(data, procedure, self.threads)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        chosen = np.concatenate([chunk.chosen for chunk in self._answers(X)])
        return np.asarray(self.classes_[chosen])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        chunks = [chunk.probabilities for chunk in self._answers(X)]
        probabilities = np.concatenate(chunks, dtype=np.float64)
        probabilities /= np.einsum("rc->r", probabilities)[:, None]  # `sum` is slow on short rows.
        return probabilities

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _answers(self, X: Any) -> list[Predictions]:
        check_is_fitted(self, "pipeline_")
        rows = X if self._is_as_fitted(X) else self._checked(X, reset=False)
        return list(predictions(self.pipeline_, [rows], NO_OPTIONS, None, self.threads))

    def _is_as_fitted(self, X: Any) -> bool:
        """Whether `X` plainly keeps scikit-learn's rules, whose check takes longer than a row."""
        if hasattr(self, "feature_names_in_"):
            return list(getattr(X, "columns", ())) == list(self.feature_names_in_)
        numbers = type(X) is np.ndarray and X.dtype.kind in "iuf" and X.size > 0
        return numbers and X.shape[1:2] == (self.n_features_in_,) and not np.isinf(X).any()

    def _checked(self, X: Any, reset: bool) -> Any:
        """Hold `X` to scikit-learn's rules, but leave a frame's columns their own types."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, dtype=None, allow_nd=True, ensure_all_finite="allow-nan"
        )
