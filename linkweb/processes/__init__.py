"""The web server, the workers, and the launcher that watches over them."""
