"""Agents, fitted to trial logs."""
