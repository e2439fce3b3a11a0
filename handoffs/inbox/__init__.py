"""The inbox: which cases a person sees, in what order, and who has them."""
