"""What a plan means, in plain Python: the yardstick for the SQL compiler.

It is written from the description of the semantics, and shares only the contract models with the product.
"""
