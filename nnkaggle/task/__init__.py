"""What is predicted, how answers are decided, and how they are scored."""
