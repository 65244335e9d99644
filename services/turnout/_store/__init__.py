"""What workers share: runtime flags, who is alive, durable journals, the ledger and conversations."""
