"""What the debt assistant and the agent gateway both use. It is no part of the library."""
