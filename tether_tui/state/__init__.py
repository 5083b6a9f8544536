"""What a viewer knows: the reducer that folds envelopes into a state, and the store that holds it."""
