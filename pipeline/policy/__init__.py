"""What may go where: the decision, the egress gate and the reply filter."""
