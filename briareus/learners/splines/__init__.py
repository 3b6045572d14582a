"""Hegland's learners: smooth functions built from hats, hinges and radial bases."""
