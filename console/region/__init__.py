"""The workspace's language and region: choosing it, and what it does to numbers, money and dates."""
