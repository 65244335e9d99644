"""`Dispatcher` and `Conversations`, which wire the layers together."""
