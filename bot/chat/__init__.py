"""What every chat front shares: commands, buttons, access and queues.

    front -> dispatcher -> inbox -> queues -> a handler in commands/ -> replies -> front

A front subclasses `context.Front` and hands `messages.Incoming` to a `dispatcher.Dispatcher`.
To add a command or a button, see `commands/table.py`.
"""
