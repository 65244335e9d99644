"""The golden suite: conversations played on both engines and scored with deepeval."""
