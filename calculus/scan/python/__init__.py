"""An abstract interpreter for Python. It follows every path, and keeps what each can cost."""
