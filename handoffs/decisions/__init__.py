"""Deciding a case: the options that fit it, their forms, and the one function that decides."""
