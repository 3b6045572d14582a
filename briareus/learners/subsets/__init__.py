"""Which few columns make the best plane (Wimble, Yoder and Ro)."""
