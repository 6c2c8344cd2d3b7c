"""The web chat: a front on `bot.chat`, at /chat.

    routes -> auth -> endpoints -> front -> bot.chat -> transcript -> open_pages -> the browser

The page itself is `templates/chat.html` and the modules in `assets/`, served as they are.
"""
