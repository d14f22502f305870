"""What all fish environments share: the torus, observations, neighbours, and the rules' contract.

Food, rewards and endings belong to each environment.
"""
