"""The experiments of the AI Tour Meeting paper (arXiv 2607.18806), and some that it left out."""
