"""The models that can say whether two replies mean the same."""
