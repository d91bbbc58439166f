"""Fine-tuning: a whole matcher, adapted to a sensor's captures, and kept only if it is better."""
