"""Requests from API callers, which bring their own history and tools, and send all of it every time."""
