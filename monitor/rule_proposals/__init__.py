"""Business rules that a model proposes from a policy document, and that an admin accepts or dismisses."""
