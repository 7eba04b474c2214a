"""An abstract interpreter for Python. It follows every path, and keeps what each can cost."""

# Its modules import each other, and the circle closes only if it is entered here.
from calculus.scan.python import classes  # noqa: F401
