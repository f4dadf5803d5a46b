"""What the apps’ pages and REST calls share."""
