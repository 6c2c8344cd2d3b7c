"""The ways of answering a judged request."""
