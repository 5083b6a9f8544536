"""The agent: it asks the model, runs its tools, and goes on until the turn is over."""
