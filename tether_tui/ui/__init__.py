"""The app. It draws from the store, and knows the rest only through the runtime protocol."""
