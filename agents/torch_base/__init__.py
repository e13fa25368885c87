"""What our own networks and SB3's share: their first layers, and the seeding of torch."""
