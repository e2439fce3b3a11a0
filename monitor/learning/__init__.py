"""What is learned from past runs: their labels, uploaded history, fitting the risk score, and how well it does."""
