"""How far a model's outputs are from the labels, and from a larger model's outputs."""

from torch import Tensor
from torch.nn import functional

from training.batches import Batch
from training.model import Outputs
from training.rows import UNKNOWN

# Losses are summed and divided by these, so that a message weighs the same beside short or long ones.
_MESSAGES_PER_LINE = 8
_PRIVATE_TOKENS_PER_LINE = 24
_TEMPERATURE = 2


def label_loss(outputs: Outputs, batch: Batch) -> Tensor:
    # Smoothing keeps the probabilities apart at the extremes, where the thresholds lie.
    level, reasons = _errors(outputs.level, batch.levels, smoothing=0.005)
    intent, about_task = _errors(outputs.task, batch.tasks, smoothing=0.005)
    kinds, about_tokens = _errors(outputs.tags, batch.tags, smoothing=0)
    return _weighted(level + 0.6 * (reasons + intent + about_task), kinds + 0.5 * about_tokens, batch)


def distillation_loss(student: Outputs, teacher: Outputs, batch: Batch) -> Tensor:
    """The teacher also answers where no label does, and shows which messages are nearly of another level."""
    is_message = (batch.levels != UNKNOWN).any(dim=-1) | (batch.tasks != UNKNOWN).any(dim=-1)
    level = _divergence(student.level, teacher.level, batch.levels) * is_message
    task = _divergence(student.task, teacher.task, batch.tasks) * is_message
    tags = _divergence(student.tags, teacher.tags, batch.tags) * (batch.tags != UNKNOWN).any(dim=-1)
    return _weighted(level.sum() + 0.6 * task.sum(), 0.5 * tags.sum(), batch)


def _weighted(of_messages: Tensor, of_tokens: Tensor, batch: Batch) -> Tensor:
    return (of_messages / _MESSAGES_PER_LINE + of_tokens / _PRIVATE_TOKENS_PER_LINE) / len(batch.ids)


def _split(logits: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    """The logits of the choice, and those of the questions of yes or no."""
    questions = answers.shape[-1] - 1
    return logits[..., :-questions], logits[..., -questions:]


def _errors(logits: Tensor, answers: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    choices, questions = _split(logits, answers)
    chosen, yes = answers[..., 0].flatten().long(), answers[..., 1:]
    of_choice = functional.cross_entropy(
        choices.flatten(0, 1), chosen, reduction="sum", ignore_index=UNKNOWN, label_smoothing=smoothing
    )
    of_questions = functional.binary_cross_entropy_with_logits(
        questions, yes.clamp(min=0).float(), weight=(yes != UNKNOWN).float(), reduction="sum"
    )
    return of_choice, of_questions


def _divergence(student: Tensor, teacher: Tensor, answers: Tensor) -> Tensor:
    choices, questions = _split(student / _TEMPERATURE, answers)
    taught_choices, taught_questions = _split(teacher.detach() / _TEMPERATURE, answers)
    of_choice = functional.kl_div(choices.log_softmax(-1), taught_choices.softmax(-1), reduction="none")
    of_questions = functional.binary_cross_entropy_with_logits(
        questions, taught_questions.sigmoid(), reduction="none"
    )
    return _TEMPERATURE**2 * (of_choice.sum(dim=-1) + 0.2 * of_questions.sum(dim=-1))
