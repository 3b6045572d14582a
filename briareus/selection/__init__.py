"""Which few columns predict the rest (Wu, section 4.2)."""
