"""The local worker that needs no set-up: an Ollama that Sluice installs, gives a model and keeps running."""
