"""The limits on verification."""

MAX_ATTEMPTS = 3
MAX_CODES = 3
CODE_MINUTES = 10
LOCK_HOURS = 24
IDLE_MINUTES = 30
