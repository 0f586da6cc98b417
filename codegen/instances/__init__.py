"""From a spec to a library: its instances, the parts that they share, and their graph."""
