"""What English sentences say was done, or ask for."""
