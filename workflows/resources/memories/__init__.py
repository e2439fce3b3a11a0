"""What each requester liked and disliked."""
