"""What the training curves say went wrong, and what to try."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from tepal.workflow.fitting.progress import Curves
from tepal.workflow.scoring.figures import LOGISTIC, MAJORITY, Figures

# Changes smaller than these are no reason to act.
LOSS_SHARE = 0.1
LOSS_NATS = 0.03
ONE_MISTAKE_NATS = 4
ACCURACY_GAP = 0.1


class Diagnosis(Struct, frozen=True):
    verdict: Literal["overfitting", "underfitting", "no signal", "good fit"]
    evidence: str
    remedy: str = ""


def diagnose(curves: Sequence[Curves], figures: Figures, majority_share: float) -> Diagnosis:
    """Judge the mean curves of the shipped networks, beside the score and its baselines."""
    epochs = min(len(member.history["loss"]) for member in curves)
    mean = {
        name: np.mean([member.history[name][:epochs] for member in curves], axis=0)
        for name in ("loss", "accuracy", "val_loss")
        if name in curves[0].history
    }
    verdicts = {baseline.name: baseline.verdict for baseline in figures.baselines}
    loss, learned, held = mean["loss"], mean["accuracy"][-1], figures.accuracy
    validated = "val_loss" in mean
    validation = mean.get("val_loss", loss)
    lowest = int(validation.argmin())
    less_capacity = "more dropout, L2 regularisation, a smaller network"

    # Among few rows, one confident mistake moves the loss as much as overfitting does.
    noise = ONE_MISTAKE_NATS / figures.scored_rows
    if _clearly_above(validation[-1] - noise, validation[lowest]) and loss[-1] < loss[lowest]:
        evidence = (
            f"The validation loss was lowest at epoch {lowest + 1} ({validation[lowest]:.3f}) and "
            f"rose to {validation[-1]:.3f} while the training loss kept falling."
        )
        if curves[0].best_epoch:
            remedy = f"Each network was kept at its best epoch; to gain more, try {less_capacity}"
            return Diagnosis("overfitting", evidence, f"{remedy} or more rows.")
        return Diagnosis("overfitting", evidence, f"Try early stopping, {less_capacity}.")
    gap = learned > max(held + ACCURACY_GAP, figures.accuracy_interval[1])
    if gap and (not validated or _clearly_above(validation[-1], loss[-1])):
        evidence = f"It gets {learned:.1%} of its training rows right but {held:.1%} of others."
        return Diagnosis("overfitting", evidence, f"Try {less_capacity} or more rows.")
    if verdicts.get(LOGISTIC) == "worse":
        evidence = "A logistic regression does better on the same rows."
        return Diagnosis("underfitting", evidence, "Try more epochs, or less dropout and L2.")
    recent = max(0, epochs - 1 - max(1, epochs // 5))
    falling = all(_clearly_above(each[recent], each[-1]) for each in (loss, validation))
    if validated and falling and held < 0.98:
        evidence = "Both the training and the validation loss were still falling at the end."
        return Diagnosis("underfitting", evidence, "Try more epochs.")
    if verdicts[MAJORITY] != "better" and (figures.roc_auc or 0) < 0.6:
        return Diagnosis(
            "underfitting" if learned < majority_share + 0.05 else "no signal",
            "It does no better than always naming the largest class.",
            "Try more epochs or a larger network, and check that the features bear on the label.",
        )
    if not validated:
        return Diagnosis("good fit", "It does about as well on new rows as on its training rows.")
    return Diagnosis("good fit", "The curves show neither overfitting nor underfitting.")


def _clearly_above(loss: float, other: float) -> bool:
    return loss - other > max(LOSS_NATS, LOSS_SHARE * other)
