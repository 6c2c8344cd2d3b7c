"""Cleans text as it comes in, so that the guard reads whatever a model could read."""


def clean(text: str) -> str:
    # JSON can carry half a surrogate pair, which no encoder downstream accepts.
    return text.encode(errors="replace").decode()
