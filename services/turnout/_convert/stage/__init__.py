"""Where the user's code is imported and played: on a scripted model, with nothing real behind it."""
