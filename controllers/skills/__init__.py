"""Motions that use a law to do a whole job."""
