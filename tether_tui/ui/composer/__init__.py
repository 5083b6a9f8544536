"""Where a message is written: the text field, the draft behind it, and completion."""
