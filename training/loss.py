"""How far the model's outputs are from the labels."""

from torch import Tensor
from torch.nn import functional

from training.batches import Batch
from training.model import Outputs
from training.rows import UNKNOWN

# Losses are summed and divided by these, so that a message weighs the same beside short or long ones.
_MESSAGES_PER_LINE = 8
_PRIVATE_TOKENS_PER_LINE = 24


def label_loss(outputs: Outputs, batch: Batch) -> Tensor:
    # Smoothing keeps the probabilities apart at the extremes, where the thresholds lie.
    level, reasons = _errors(outputs.level, batch.levels, smoothing=0.005)
    intent, about_task = _errors(outputs.task, batch.tasks, smoothing=0.005)
    kinds, about_tokens = _errors(outputs.tags, batch.tags, smoothing=0)
    of_messages, of_tokens = level + 0.6 * (reasons + intent + about_task), kinds + 0.5 * about_tokens
    return (of_messages / _MESSAGES_PER_LINE + of_tokens / _PRIVATE_TOKENS_PER_LINE) / len(batch.ids)


def _errors(logits: Tensor, answers: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Of the choice, and of the questions of yes or no."""
    chosen, yes = answers[..., 0].flatten().long(), answers[..., 1:]
    choices, questions = logits[..., : -yes.shape[-1]], logits[..., -yes.shape[-1] :]
    of_choice = functional.cross_entropy(
        choices.flatten(0, 1), chosen, reduction="sum", ignore_index=UNKNOWN, label_smoothing=smoothing
    )
    of_questions = functional.binary_cross_entropy_with_logits(
        questions, yes.clamp(min=0).float(), weight=(yes != UNKNOWN).float(), reduction="sum"
    )
    return of_choice, of_questions
