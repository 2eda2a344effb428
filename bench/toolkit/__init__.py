"""What model authors share: scaling, training examples, base classes and a training loop."""
