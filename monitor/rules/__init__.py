"""What triggers are built from: the `Rule` base class, and checks that several share. Nothing here needs Django."""
