"""The guard: admits each model request against a budget, and settles it by the reply.

The package is not called `guard`, since importing it would then hide the function `calculus.guard`.
"""
