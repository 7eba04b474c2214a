"""What each framework's objects mean. `catalog` lists the frameworks."""
