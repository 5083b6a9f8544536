"""What a model may do, and who must agree to it first."""
