import time


def eventually(check, seconds=60):
    """Waits for something that happens in the background. The limit only ends a failing test."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result
