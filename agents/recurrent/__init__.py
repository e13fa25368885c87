"""The recurrent agent's network and training, and the torch parts that the SB3 agents share."""
