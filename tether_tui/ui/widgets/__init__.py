"""The parts of the screen. Each is a Line API widget that turns a slice of the store into rows."""
