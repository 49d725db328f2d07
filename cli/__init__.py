"""The calli-font command. Only this layer prints or exits."""
