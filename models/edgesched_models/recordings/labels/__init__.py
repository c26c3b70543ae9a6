"""True states that come in a file of their own."""

from edgesched_models.recordings.labels.joining import with_labels

__all__ = ["with_labels"]
