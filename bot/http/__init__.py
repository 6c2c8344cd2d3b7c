"""The HTTP front: the API, the metrics, the web chat and the admin page."""
