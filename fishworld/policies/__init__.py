"""Turns whatever users pass as a policy into a `Policy`.

`named` reads names, folders and other text. `functions` and `models` adapt users' code, and
`wrapped` shows it the environment through its wrapper. Where such code moves several agents, each
gets one of the `copies`, and `independence` checks that those do not disturb one another.
"""
