"""What golden cases read from models and other services, kept in files and given back."""
