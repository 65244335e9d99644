"""The WhatsApp Cloud API, and its sandbox."""
