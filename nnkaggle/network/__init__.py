"""The net, its losses and its optimizers."""
