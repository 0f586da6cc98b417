"""Derives the ops that give the gradients of another."""
