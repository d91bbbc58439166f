"""Carry out a study's runs, here or on a cluster."""
