"""The handlers of commands and buttons. `table.py` lists them all."""
