"""The five papers' experiments, each with a verdict on its claims."""
