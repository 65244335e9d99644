"""The protocols of model providers: which requests ask a model, and which of those ask the same."""
