"""What a case is: a paused run as it stood, who may see it, what caused it, and its signals."""
