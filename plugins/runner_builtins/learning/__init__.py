"""Jobs that learn. `plugin` registers it all; the rest loads on use."""
